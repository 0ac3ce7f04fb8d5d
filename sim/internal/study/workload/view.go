package workload

import "tiersim/traces"

// A View shows some of a source's tokens, or watches them go by.
type View struct {
	traces.Source
	// Described is what Info returns.
	Described traces.Info
	// Through is called for each reader of the source. It returns the function that takes the place of that reader's Next.
	Through func(traces.Reader) func() (*traces.Token, error)
}

// Info describes the view.
func (v *View) Info() traces.Info { return v.Described }

// Open starts to read the view.
func (v *View) Open() (traces.Reader, error) {
	reader, err := v.Source.Open()
	if err != nil {
		return nil, err
	}
	return viewReader{reader, v.Through(reader)}, nil
}

type viewReader struct {
	traces.Reader
	next func() (*traces.Token, error)
}

func (r viewReader) Next() (*traces.Token, error) { return r.next() }
