package column

import "math"

// This file converts numerals of 16 to 18 digits, as programs print doubles, with neither strconv's parser nor its printer.

// shortLimit is the least number whose digits a double may not hold.
const shortLimit = 1e15

var powersOfTen = [...]float64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

var inversePowersOfTen = func() (inverses [len(powersOfTen)]float64) {
	for i, power := range powersOfTen {
		inverses[i] = 1 / power
	}
	return inverses
}()

// nearestDouble returns that of digits/10^scale, and whether it prints as that number again.
// It is not sure where the number is out of its range, or too near a tie.
func nearestDouble(digits uint64, scale int) (f float64, printsAlike, sure bool) {
	for digits >= shortLimit && scale > 0 && digits%10 == 0 {
		digits /= 10
		scale--
	}
	if digits >= 1e18 || scale < 0 || scale >= len(powersOfTen) {
		return 0, false, false
	}
	power := powersOfTen[scale]
	rounded := float64(int64(digits))
	if digits < shortLimit { // Both operands are exact, so the one rounding is the right one.
		return rounded / power, true, true
	}

	// The distances below are in units of the last digit. FMA keeps the remainder of the guess from being rounded away.
	guess := rounded * inversePowersOfTen[scale]
	excess := math.FMA(-guess, power, rounded) + float64(int64(digits)-int64(rounded))
	f = guess + excess*inversePowersOfTen[scale]
	excess -= (f - guess) * power
	// All numbers within reach of f round to it. Below a power of two the reach is shorter.
	bits := math.Float64bits(f)
	reach := (math.Float64frombits(bits+1) - f) * power / 2
	isPowerOfTwo := bits<<12 == 0

	// A double prints as the closest of the shortest numerals within its reach. A shorter one would end in 0 here.
	last := int64(digits % 10)
	toShorter := 5 - math.Abs(float64(last)-excess-5)
	distance := math.Abs(excess)
	const margin = 1e-6
	if isPowerOfTwo || last == 0 || reach-distance < margin {
		return 0, false, false
	}
	if toShorter > reach+margin && distance < 0.5-margin {
		return f, true, true
	}
	return f, false, toShorter < reach-margin || distance > 0.5+margin
}
