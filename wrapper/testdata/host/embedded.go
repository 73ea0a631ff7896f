//go:build embedded

package main

import "C"

// HostMain is main, for a C program that has this one as a library.
//
//export HostMain
func HostMain() { main() }
