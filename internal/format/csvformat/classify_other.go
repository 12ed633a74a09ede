//go:build !amd64

package csvformat

func classify(text []byte, s *sought, all []masks) { classifyWords(text, s, all) }
