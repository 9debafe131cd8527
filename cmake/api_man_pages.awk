# Writes FOLDER/NAME.3 for each public call, from the comment above it, and FOLDER/libpevkit.3.
# A call without a comment is an error.
#   awk -v folder=FOLDER -v version=VERSION -f api_man_pages.awk pevkit.h pevkit/*.h

function roff(text,    lines, count, i, result) {
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    count = split(text, lines, "\n")
    for (i = 1; i <= count; i++)
        result = result (i > 1 ? "\n" : "") "\\&" lines[i]
    return result
}

function prose(text) {
    text = roff(text)
    gsub(/\n\\&\n/, "\n.PP\n", text)
    while (sub(/`/, "\\fI", text))
        sub(/`/, "\\fR", text)
    return text
}

function heading(page, name, summary) {
    printf ".TH %s 3 \"\" \"pevkit %s\"\n.ad l\n.nh\n.SH NAME\n%s \\- %s\n", name, version, name, summary >page
    printf ".SH SYNOPSIS\n.EX\n#include <pevkit.h>\n" >page
}

function first_sentence(text) {
    gsub(/\n/, " ", text)
    sub(/[.:;]( .*)?$/, "", text)
    gsub(/`/, "", text)
    return tolower(substr(text, 1, 1)) substr(text, 2)
}

# The definitions of the types that a declaration names, and of those that they name in turn.
function types_in(text, seen,    found, name) {
    while (match(text, /(struct|enum) pevkit_[a-z_]+/)) {
        name = substr(text, RSTART, RLENGTH)
        text = substr(text, RSTART + RLENGTH)
        if (name in definitions && !(name in seen)) {
            seen[name] = 1
            found = found ".PP\n.EX\n" roff(definitions[name]) "\n.EE\n" types_in(definitions[name], seen)
        }
    }
    return found
}

function write_call(name,    page, seen, types) {
    page = folder "/" name ".3"
    heading(page, name, first_sentence(comments[name]))
    printf "\\&\n%s\n.EE\n.SH DESCRIPTION\n%s\n", roff(declarations[name]), prose(comments[name]) >page
    split("", seen)
    if ((types = types_in(declarations[name], seen)) != "")
        printf "%s", types >page
    if (declarations[name] ~ /^struct pevkit_error \*/)
        printf ".SH RETURN VALUE\nNULL on success, or else an error for\n.BR pevkit_error_destroy (3).\n" >page
    printf ".SH NOTES\n%s\n.SH SEE ALSO\n.BR libpevkit (3)\n", prose(subjects[homes[name]]) >page
    close(page)
}

function take_declaration(text,    name) {
    sub(/^PEVKIT_API /, "", text)
    gsub(/\n           /, "\n", text)
    match(text, /pevkit_[a-z0-9_]+\(/)
    name = substr(text, RSTART, RLENGTH - 1)
    if (comment == "") {
        print FILENAME ": " name " has no comment" >"/dev/stderr"
        failed = 1
    }
    calls[++call_count] = name
    declarations[name] = text
    comments[name] = comment
    homes[name] = FILENAME
}

function take_line() {
    statement = statement (statement == "" ? "" : "\n") $0
    if (statement ~ /^PEVKIT_API/ ? !/;$/ : !/^};/)
        return
    if (statement ~ /^PEVKIT_API/)
        take_declaration(statement)
    else
        definitions[substr(statement, 1, index(statement, " {") - 1)] = written_comment statement
    statement = comment = written_comment = ""
}

statement != "" || /^PEVKIT_API/ || /^(struct|enum) pevkit_[a-z_]+ \{/ {
    take_line()
    next
}

in_comment || /^\/\*/ {
    written_comment = written_comment $0 "\n"
    in_comment = !/\*\/$/
    line = $0
    sub(/ *\*\/$/, "", line)
    sub(/^(\/\*| \*) ?/, "", line)
    if (line != "" || (in_comment && comment != ""))
        comment = comment (comment == "" ? "" : "\n") line
    if (!in_comment && !(FILENAME in subjects))
        subjects[FILENAME] = comment
    next
}

{ comment = written_comment = "" }

END {
    overview = folder "/libpevkit.3"
    heading(overview, "libpevkit", "count, sample and watch programs through Linux performance events")
    printf ".EE\n.PP\nBuild with \\fBpkg\\-config \\-\\-cflags \\-\\-libs pevkit\\fR.\n" >overview
    printf ".SH DESCRIPTION\n%s\n", prose(subjects[ARGV[1]]) >overview
    for (i = 1; i <= call_count; i++) {
        write_call(calls[i])
        if (homes[calls[i]] != homes[calls[i - 1]]) {
            header = homes[calls[i]]
            sub(/.*\//, "", header)
            printf ".SS pevkit/%s\n%s\n", header, prose(subjects[homes[calls[i]]]) >overview
        }
        printf ".TP\n.BR %s (3)\n%s\n", calls[i], roff(first_sentence(comments[calls[i]])) >overview
    }
    printf ".SH SEE ALSO\n.BR pevkit (1)\n" >overview
    exit failed
}
