// Package keeper is the small process between a supervisor and its child.
//
// The keeper is a subreaper, so every descendant stays below it, whatever it does with setsid
// and fork. The supervisor cannot be that itself: in a library it would adopt the orphans of the
// host program's other children too. When the supervisor dies, the keeper kills the tree.
//
// If the child has a view of the files, the keeper makes it and stays in it, so that it can add mounts.
//
// It is a fork with no exec, and runs without the Go runtime: see package raw. It has one thread
// and every signal blocked, and once the child is forked it needs no memory, descriptor or file for the tree.
//
// A supervisor that is its child's deputy forks the keeper itself. A library's host may be
// large, which makes a fork slow, and may hold secrets, which a fork would copy. So it starts its
// own executable again as a stage, which this package's init takes over. The stage reads the
// launch, forks the keeper as a child of the host, and exits.
//
// Go initialises a package as soon as its imports are done, in the order of import paths. This
// package and its imports need only syscall, so it runs before os, and so before any of the
// host's packages that could touch the outside world. A test holds that.
package keeper
