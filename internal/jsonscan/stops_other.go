//go:build !amd64

package jsonscan

const hasVectors = false

func markStops(*[stretch]byte, *[stretch/8 + 8]byte) {}
