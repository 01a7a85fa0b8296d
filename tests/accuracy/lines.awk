# Joins llvm-cov's counts (an lcov file) with sledmap's lines (FILE, LINE, STATUS and DOUBT, set
# apart by tabs), over the lines that both know. Prints one row of figures, and lists each
# disagreement in the file `details`. Without a program, prints the heading.
#
# llvm-cov gives a line that starts with a macro the count of the code around it, even if it counted
# 0 for the macro. The file `macros` lists such lines, from macros.jq. They are disagreements all the
# same, but have a column of their own, since `never-ran` is right for them.
BEGIN {
	FS = "\t"
	if (!program) {
		printf "%-20s %7s %9s %9s %9s %12s %6s %7s %12s\n", "program", "lines", "agreement",
			"undecided", "never-ran", "of them, ran", "macros", "ran", "of them, not"
		exit
	}
	while (macros && (getline <macros) > 0)
		unreached_macros[$1, $2]
}

FNR == NR {
	if (sub(/^SF:/, ""))
		file = $0
	else if (sub(/^DA:/, "") && split($0, field, ","))
		counts[file, field[1]] += field[2]
	next
}

($1, $2) in counts {
	ran = counts[$1, $2] > 0
	lines++
	total[$3]++
	if ($3 == (ran ? "ran" : "never-ran")) {
		agreed++
		next
	}
	kind = $3 == "never-ran" && ($1, $2) in unreached_macros ? "macro" : $3
	wrong[kind]++
	print kind "\t" (ran ? "covered" : "uncovered") "\t" $4 "\t" $1 ":" $2 >details
}

function percent(part, whole) {
	return whole ? 100 * part / whole : 0
}

END {
	if (!program)
		exit
	wrongly_never = percent(wrong["never-ran"], total["never-ran"])
	wrongly_ran = percent(wrong["ran"], total["ran"])
	missed = !lines || percent(agreed, lines) < least_agreement ||
		wrongly_never > most_wrong || wrongly_ran > most_wrong
	printf "%-20s %7d %8.1f%% %9d %9d %5d %5.2f%% %6d %7d %5d %5.2f%%%s\n", program, lines,
		percent(agreed, lines), lines - total["ran"] - total["never-ran"], total["never-ran"],
		wrong["never-ran"], wrongly_never, wrong["macro"], total["ran"], wrong["ran"], wrongly_ran,
		missed ? "   MISSED" : ""
	exit missed
}
