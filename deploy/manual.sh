#!/usr/bin/env bash
# Writes the manual as the packages ship it: the pages side by side, and every
# file that they link to, under its path in the project.
#
#   deploy/manual.sh DIRECTORY
set -euo pipefail
umask 022
mkdir -p "$1"
out=$(realpath "$1")
cd "$(dirname "$0")/.."

# ship PATH copies a file, or the files of a directory, and what a page among them links to.
ship() {
	local file target link
	while IFS= read -r file; do
		target=$out/${file#docs/}
		[ ! -e "$target" ] || continue
		install -D -m 644 "$file" "$target"
		[[ $file == *.md ]] || continue
		case $file in
		docs/reference/*) sed -i -E 's,\]\(\.\./\.\./,](../,g' "$target" ;;
		docs/*) sed -i -E 's,\]\(\.\./,](,g' "$target" ;;
		*) sed -i -E 's,\]\(((\.\./)*)docs/,](\1,g' "$target" ;;
		esac
		for link in $(grep -oP '\]\(\K[^):#]+(?=[)#])' "$file"); do
			ship "$(realpath --canonicalize-existing --relative-to=. "$(dirname "$file")/$link")"
		done
	done < <(find "$1" -type f)
}

for start in README.md CHANGELOG.md docs; do ship $start; done
