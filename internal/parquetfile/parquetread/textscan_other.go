//go:build !amd64 || purego

package parquetread

// skipUsual leaves all byte arrays to step.
func (s *textScan) skipUsual() {}
