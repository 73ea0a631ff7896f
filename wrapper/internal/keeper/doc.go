// Package keeper is the small process between a supervisor and its child.
//
// The keeper is a subreaper, so every descendant stays below it, whatever it does with setsid
// and fork. The supervisor cannot be that itself: in a library it would adopt the orphans of the
// host program's other children too. When the supervisor dies, the keeper kills the tree.
//
// The keeper forks a stage, which waits for the spec and then becomes the child. That gives the
// supervisor the child's pid before the child runs, for LISTEN_PID and for a scope. It also keeps
// the shield out of every process that stays.
//
// Both are the host program's own executable, started again and taken over by this package's
// init. Go initialises a package as soon as its imports are done, in the order of import paths.
// This package and its imports need only syscall, so it runs before os, and so before any of
// the host's packages that could touch the outside world. A test holds that.
package keeper
