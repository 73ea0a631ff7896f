// Package early gives signals their default actions back, right after Go's runtime has taken them.
//
// The runtime drops USR1, ALRM and their kin without a trace, and answers QUIT and ABRT with a
// dump. In front of another program that would lose or change a signal that is sent during the
// start. This package imports only syscall, so that it is among the first to be initialised.
package early
