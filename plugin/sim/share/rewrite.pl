# Makes C++ of preprocessed CUDA source. Launches and shared memory are the two things that C++ has
# no syntax for. They are rewritten after preprocessing, so that those in headers and macros are
# too. No line moves.
use strict;
local $/;
$_ = <STDIN>;
s{\bextern\s+kernelgate_shared\s+([^;\[]*?)(\w+)\s*\[\s*\]}
 {my ($type, $name) = ($1, $2); $type =~ s/__attribute__\s*(\((?:[^()]|(?1))*\))//g;
  "$type* const $name = ::kernelgate::simulated::DynamicShared()"}ge;
s{(?:\bstatic\s+)?\bkernelgate_shared\b(?:\s+static\b)?}{static}g;
# A launch passes its arguments on, and NULL would arrive as an integer.
s{>>>\s*\K(\((?:[^()]++|(?1))*\))}{$1 =~ s/\b__null\b/nullptr/gr}ge;
s{((?:::)?(?:\w+::)*\w+\s*+(<(?!<)(?:[^<>;]|(?2))*>)?)(\s*)<<<([^;]*?)>>>(?=\s*\()}
 {::kernelgate::simulated::launch([&](auto&... kernelgate_arguments) { $1(kernelgate_arguments...); }, $3$4)}g;
print;
