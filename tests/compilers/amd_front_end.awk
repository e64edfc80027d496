# Turns clang 22's unoptimised IR into what AMD's clang writes: each variable's description says
# which address space holds it, and its type.

BEGIN {
    memory_space[1] = "global"
    memory_space[3] = "group"
    memory_space[4] = "constant"
}

# The type that `text` begins with.
function leading_type(text,    depth, end, letter) {
    for (end = 1; end <= length(text); end++) {
        letter = substr(text, end, 1)
        depth += (letter ~ /[[{<(]/) - (letter ~ /[]}>)]/)
        if (depth == 0 && letter ~ /[ ,]/ && substr(text, end) !~ /^ addrspace/) break
    }
    return substr(text, 1, end - 1)
}

function after(pattern) {
    match($0, pattern)
    return substr($0, RSTART + RLENGTH)
}

# An object that is passed or returned on the caller's stack is one more pointer away.
function describe(pointer, type,    loads) {
    loads = /DW_OP_deref/ ? "DIOpDeref(ptr addrspace(5)), DIOpDeref([1024 x i8])" : "DIOpDeref(" type ")"
    sub(/!DIExpression\([^)]*\)/, "!DIExpression(DIOpArg(0, " pointer "), " loads ")")
}

/^define / {
    split("", type_of)
    split("", cast_from)
}

$3 == "addrspacecast" && $5 == "addrspace(5)" { cast_from[$1] = $6 }

$3 == "alloca" { type_of[$1] = leading_type(after(" = alloca ")) }

/^@.* addrspace\([134]\) .*!dbg / {
    space_of[$NF] = substr(after("addrspace\\("), 1, 1)
    global_type_of[$NF] = leading_type(after(" (global|constant) "))
}

# A variable that is not an alloca is an argument or a result on the caller's stack.
$1 ~ /^#dbg_declare/ {
    pointer = leading_type(after("#dbg_declare\\("))
    value = leading_type(after("#dbg_declare\\(ptr( addrspace\\([0-9]\\))? "))
    if (value in cast_from) {
        pointer = "ptr addrspace(5)"
        sub("\\(ptr " value ",", "(" pointer " " cast_from[value] ",")
        value = cast_from[value]
    }
    describe(pointer, value in type_of ? type_of[value] : "ptr")
}

$3 ~ /^!DIGlobalVariableExpression/ && $1 in space_of {
    describe("ptr addrspace(" space_of[$1] ")", global_type_of[$1])
    memory_space_of[leading_type($4)] = memory_space[space_of[$1]]
}

$1 in memory_space_of { sub(/\)$/, ", memorySpace: DW_MSPACE_LLVM_" memory_space_of[$1] ")") }

{
    sub(/dwarfAddressSpace:/, "addressSpace:")
    sub(/producer: "[^"]*"/, "producer: \"AMD clang version 22.0.0git\"")
    # What is newer than AMD's branch.
    sub(/^target datalayout = .*/, "target datalayout = \"A5-G1\"")
    gsub(/ nocreateundeforpoison|, target_mem[0-9]: [a-z]+/, "")
    gsub(/\+(cube-insts|cvt-pknorm-vop2-insts|lerp-inst|qsad-insts|sad-insts),/, "")
    print
}
