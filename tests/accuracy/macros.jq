# From llvm-cov's export: FILE and LINE of each line that uses a macro, and on which all that starts
# has the count 0. A region is its start, end, count, file, expansion and kind: 0 for code, 1 for a
# macro, 3 for the gap before a branch. A macro may have the count of its `if`, so the gap's goes first.
[
	.data[0].functions[] | .filenames[0] as $file | [.regions[] | select(.[5] == 0)] |
		(map(select(.[7] == 3)) | INDEX(.[2:4])) as $gaps | .[] | select(.[7] <= 1) |
		{ place: [$file, .[0]], count: ($gaps[.[0:2] | tostring] // .)[4], is_macro: (.[7] == 1) }
] | group_by(.place)[] | select(any(.is_macro) and all(.count == 0)) | .[0].place | @tsv
