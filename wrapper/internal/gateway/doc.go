// Package gateway is the inner side of a child's network, in hermex-proxy.
//
// It makes a network namespace that has only a loopback device, on which every address is local. A socket
// keeps the namespace in which it was made, so this process can listen in there and connect out here.
// A listed name gets a made-up address, with a listener on each of its ports. So a connection's own
// address tells which host was meant, and the kernel refuses every other connection at once.
package gateway
