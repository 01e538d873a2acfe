#!/usr/bin/env bash
# shellcheck disable=SC2154
# For scripts that pack programs with their libraries. They set `output`, `work`, a folder of their
# own beside it, and `top`, the folder in `work` that is packed.

# glibc, the C++ runtime and the sanitizers' runtimes must be the host's own.
from_host='^(ld-.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|asan|ubsan)\.so\..*)$'
bundled=()

fail() {
    echo "Cannot make $output: $*" >&2
    exit 1
}

# Asked once for all files, since dpkg is slow to start. With a merged /usr it knows a file by only
# one of its two paths.
find_owners() {
    readlink -f "$@" | sed 'p; s|^/usr||' | { xargs -d '\n' dpkg-query -S 2>/dev/null || true; } |
        sed -E 's|^([^:,]+).*: (/usr)?/|\1 /|' >"$work/owners"
}

debian_package_of() {
    local path

    path=$(readlink -f "$1")
    awk -v path="${path#/usr}" '$2 == path { print $1; exit }' "$work/owners"
}

add_copyright() {
    local file=$1 package copyright origin licence

    package=$(debian_package_of "$file")
    copyright=/usr/share/doc/$package/copyright
    if [ ! -f "$copyright" ]; then
        echo "warning: no copyright file found for $file; add it before you distribute $output" >&2
        echo "${file##*/}: no copyright file was found" >>"$top/licenses/INDEX"
        return
    fi
    cp "$copyright" "$top/licenses/$package.copyright"
    origin=$(dpkg-query -W -f '${source:Package} ${source:Version}\n' "$package" | sed -n 1p)
    echo "${file##*/}: $package.copyright, from the source package $origin" >>"$top/licenses/INDEX"
    for licence in /usr/share/common-licenses/*; do
        if grep -qF "$licence" "$copyright"; then
            cp "$licence" "$top/licenses/common-licenses/"
        fi
    done
}

# Of the files in `bundled`.
add_copyrights() {
    local file

    find_owners "${bundled[@]}"
    for file in "${bundled[@]}"; do
        add_copyright "$file"
    done
}

# add_libraries PROGRAM... ldd lists the needs of needs too.
add_libraries() {
    local name path

    ldd "$@" | sed -nE 's/ => not found$//p; s/ => (.*) \(0x.*/ \1/p' | sort -u >"$work/needs"
    while read -r name path; do
        [ -n "$path" ] || fail "the library $name is missing"
        if [[ ! $name =~ $from_host && ! -e $top/lib/reprise/$name ]]; then
            install -m 644 "$path" "$top/lib/reprise/$name"
            bundled+=("$path")
        fi
    done <"$work/needs"
}

# oldest_glibc FILE... prints the oldest release that has all that they need.
oldest_glibc() {
    objdump -p "$@" | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1
}

# The same for the C++ runtime, which ZeroMQ needs.
oldest_libstdcxx() {
    objdump -p "$@" | grep -oP 'GLIBCXX_[0-9.]+' | sort -V | tail -n 1
}

# pack MIB_MAX [REMEDY]
pack() {
    local bytes

    tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX \
        -czf "$work/packed" "${top##*/}"
    bytes=$(stat -c %s "$work/packed")
    if [ "$bytes" -ge $(($1 << 20)) ]; then
        rm -f "$output"
        fail "it has $bytes bytes, and must stay under $1 MiB${2:-}"
    fi
    mv "$work/packed" "$output"
}
