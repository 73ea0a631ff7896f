// Command empty does nothing, so that it is quick to build.
package main

func main() {}
