# Reads what GCC or Clang said of a source that did not build. Where the first error is about a part
# of CUDA that the simulator lacks, it prints one line that names the part. Otherwise it prints all.
use strict;
local $/;
my $said = <STDIN>;
my ($first) = $said =~ /^(.*(?:\berror\b|Error:|undefined reference).*)$/m;
my ($place) = $first =~ /^(\S+?:\d+)/;
# The header that says it is lacking is ours, so the place is the line that included it.
($place) = $said =~ /.*^In file included from (\S+?:\d+)/ms if $first =~ /the simulator lacks </;
my $assembly = qr/\basm\b|Error: |(?:in|out)put constraint|invalid (?:register|instruction)/;
my $of_halves = qr/h2?(?:ceil|cos|exp|exp10|exp2|floor|log|log10|log2|rcp|rint|rsqrt|sin|sqrt|tanh|tanh_approx|trunc)/;
my $cudas = qr/__\w+|$of_halves|atomic\w+|cuda[A-Z]\w+|cu[A-Z]\w+|tex\w+|nvcuda|clock64/;
my $libraries = qr/cub|cg|cooperative_groups|nvcuda|wmma/;

my $part =
    $first =~ /the simulator lacks ([^"]+)/                                         ? $1
  : $first =~ /$assembly/                                                           ? "inline PTX"
  : $first =~ /undefined reference to .($cudas)/                                    ? $1
  : $first =~ /'($cudas)' (?:was not|has not been) declared/                        ? $1
  : $first =~ /(?:undeclared identifier|no arguments to) '($cudas)'/                ? $1
  : $first =~ /'(\w+)' (?:is not a member of|in namespace) '($libraries)'/          ? "$2::$1"
  : $first =~ /named '(\w+)' in (?:namespace )?'((?:$libraries)(?:::\w+)?)[^']*'/   ? "$2::$1"
  : $first =~ /'(?:\w+ )*((?:$libraries)::\w+)[^']*'}? has no member named '(\w+)'/ ? "$1::$2"
  :                                                                                   undef;
if (defined $part) {
  print "kernelgate-simcc: ", $place ? "$place: " : "", "the simulator lacks $part\n";
} else {
  print $said, "kernelgate-simcc: the source did not build. If nvcc takes it, it uses a part of",
    " CUDA that the simulator lacks; docs/plugins.md lists those that it has.\n";
}
