package input

import (
	"errors"
	"fmt"
)

// A fileError names the file at fault.
type fileError struct {
	name  string
	cause error
}

func (e *fileError) Error() string { return e.name + ": " + e.cause.Error() }
func (e *fileError) Unwrap() error { return e.cause }

// Named puts a file's name before an error, unless it names one already.
func Named(name string, err error) error {
	if err == nil || IsNamed(err) {
		return err
	}
	return &fileError{name, err}
}

// IsNamed reports whether an error already names its file.
func IsNamed(err error) bool { return errors.As(err, new(*fileError)) }

// A notTraceError says that a file is no trace at all, rather than a faulty one. A folder may hold such files.
type notTraceError struct{ error }

// NotTrace marks an error as saying that a file is no trace at all.
func NotTrace(cause error) error { return notTraceError{cause} }

// IsNotTrace reports whether an error says that a file is no trace at all.
func IsNotTrace(err error) bool { return errors.As(err, new(notTraceError)) }

// Damaged returns the error for data that cannot be decoded. It does not wrap its cause, so that
// an unexpected end is not taken for the end of the content.
func Damaged(what string, cause any) error {
	return fmt.Errorf("the %s data is damaged or cut short (%v): copy or record the file again", what, cause)
}
