package excelformat

import (
	"fmt"
	"strings"
)

// This file converts between a column's letters and its number: AB is 28.

// maxColumns is the number of XFD, a sheet's last.
const maxColumns = 16_384

// columnNumber takes letters in either case.
func columnNumber(letters string) (int, error) {
	number, end := addLetters([]byte(strings.ToUpper(letters)), 0)
	if end < len(letters) || number < 1 || number > maxColumns {
		return 0, fmt.Errorf("%.20q is no column from A to XFD", letters)
	}
	return number, nil
}

func columnLetters(number int) (letters string) {
	for ; number > 0; number = (number - 1) / 26 {
		letters = string(rune('A'+(number-1)%26)) + letters
	}
	return letters
}

// addLetters returns the number of the column whose capitals are at a position, such as 28 for AB, and their end.
func addLetters(text []byte, from int) (column, end int) {
	for end = from; end < len(text) && end < from+len("XFD") && text[end]-'A' < 26; end++ {
		column = column*26 + int(text[end]-'A') + 1
	}
	return column, end
}
