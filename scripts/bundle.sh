# shellcheck shell=bash

# Takes the program, a folder to replace with all that a GPU host needs to run it, and any wheels.
make_bundle() {
  local program=$1 folder=$2 library package
  rm -rf "$folder"
  mkdir -p "$folder"/{bin,lib,licences}
  strip -o "$folder/bin/kernelgate" "$program"
  if (($# > 2)); then
    mkdir "$folder"/{wheels,python}
    cp "${@:3}" "$folder/wheels"
    cp bench/gpu/*.py examples/triton_rms_norm.py "$folder/python"
    cp scripts/check-gpu "$folder"
  fi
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
  echo "The bundle is $PWD/$folder, of $(du -sm "$folder" | cut -f1) MB."
}
