// Package shell joins words so that a shell gives them back unchanged.
package shell

import (
	"fmt"
	"regexp"
	"strings"

	"tiersim/sim/internal/present/terminal"
)

// A word that starts with "=" is expanded by zsh.
var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Quote returns a line for a script, which any POSIX shell reads.
func Quote(words ...string) string { return join(words, inQuotes) }

// Printable returns a line to be copied from a terminal. What a terminal would
// obey is spelt in the $'...' of bash and zsh.
func Printable(words ...string) string {
	return join(words, func(word string) string {
		if terminal.Escape(word) == word {
			return inQuotes(word)
		}
		return inOctal(word)
	})
}

func join(words []string, quote func(string) string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

func inQuotes(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func inOctal(word string) string {
	var text strings.Builder
	for _, b := range []byte(word) {
		if plainWord.Match([]byte{b}) {
			text.WriteByte(b)
		} else {
			fmt.Fprintf(&text, `\%03o`, b)
		}
	}
	return "$'" + text.String() + "'"
}
