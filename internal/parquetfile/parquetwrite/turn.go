package parquetwrite

// This file lets several Encoders, on a core each, fill one file.

// Serve sends the row groups to come into the file of another Encoder, which has the same layout and settings.
// awaitTurn is called before each is written. It returns that Encoder, once nothing else is writing to its file.
func (e *Encoder) Serve(awaitTurn func() (*Encoder, error)) { e.awaitTurn = awaitTurn }

func (e *Encoder) takeTurn() error {
	if e.awaitTurn == nil {
		return nil
	}
	owner, err := e.awaitTurn()
	if err == nil {
		e.file = owner.file
	}
	return err
}
