// Package memo lets the runs of a study share what is slow to load.
package memo

// A Map holds the values that were loaded. The zero value is ready.
type Map[K comparable, V any] map[K]V

// Get returns the value of a key, and loads it if it is not known. A load that fails is not remembered.
func (m *Map[K, V]) Get(key K, load func() (V, error)) (V, error) {
	if value, known := (*m)[key]; known {
		return value, nil
	}
	value, err := load()
	if err == nil {
		if *m == nil {
			*m = Map[K, V]{}
		}
		(*m)[key] = value
	}
	return value, err
}
