# shellcheck shell=bash

# Takes the program and a folder, which it replaces with all that a GPU host needs to run it.
make_bundle() {
  local program=$1 folder=$2 library package
  rm -rf "$folder"
  mkdir -p "$folder"/{bin,lib,licences}
  strip -o "$folder/bin/kernelgate" "$program"
  cp scripts/check-gpu "$folder"
  # glibc must match the host's loader, and the C++ runtime the compiler of the host's plug-ins.
  for library in $(ldd "$program" |
    awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so/ {print $3}'); do
    cp --dereference "$library" "$folder/lib"
    if package=$(dpkg-query --search "*/${library##*/}" 2>/dev/null); then
      package=${package%%:*}
      cp "/usr/share/doc/$package/copyright" "$folder/licences/$package" ||
        echo "The bundle lacks the licence of $package" >&2
    fi
  done
  echo "The bundle is $PWD/$folder, of $(du -sm "$folder" | cut -f1) MB. On a GPU host, run its check-gpu."
}
