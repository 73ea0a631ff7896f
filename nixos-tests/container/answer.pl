# Usage: perl answer.pl FILE
#
# A socket-activated daemon. It answers each connection with its environment, that file and the number of
# its reloads, and logs its environment. HUP reloads it, and USR1 ends it.
use strict;
use warnings;

($ENV{LISTEN_PID} // 0) == $$ && $ENV{LISTEN_FDS} == 1 or die "systemd passed no socket\n";
open my $listener, '+<&=', 3 or die "descriptor 3: $!\n";

my $reloads = 0;
$SIG{HUP} = sub { $reloads++ };
$SIG{USR1} = sub { exit 0 };

my @environment = map { "$_=$ENV{$_}\n" } sort keys %ENV;
print STDERR @environment;

while (1) {
    accept my $client, $listener or next;
    print $client @environment;
    if (open my $file, '<', $ARGV[0]) { print {$client} readline $file }
    print $client "reloads: $reloads\n";
    close $client;
}
