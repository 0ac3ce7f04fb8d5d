package prefix

import "fmt"

// Follow gives a level the policy of that name, or says why it cannot have it.
func (l *Level) Follow(policy string) error {
	reason := "it keeps its state in tables of numbered objects, and blocks have only hashes"
	switch policy {
	case "lru":
		return nil
	case "fifo":
		l.FIFO = true
		return nil
	case "none":
		l.Slots = 0
		return nil
	case "static", "pinned-lru":
		reason = "it preloads a profile, and a block exists only once a request has computed it"
	case "layered-lru":
		reason = "it goes by layers, and a block spans them all"
	case "belady":
		reason = "it needs the whole future in memory; prefix_ceiling_hits is the bound that no policy beats"
	}
	return fmt.Errorf("%s cannot manage prefix blocks: %s: choose lru, fifo or none", policy, reason)
}
