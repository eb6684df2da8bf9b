//! The C function around a nest, and its caller.

use super::c::{self, type_name};
use super::expressions::{POINTERS, RETURNED, Speller};
use super::{Language, Source};
use crate::differential::kernel::{Kernel, Parameter, Passing, Storage, Surrounding};

pub fn function(source: &mut Source, kernel: &Kernel) {
    let Kernel { seed, element, .. } = kernel;
    let size = type_name(kernel.size_type);
    if kernel.arrays.contains(&Storage::Accessor) {
        source.line(format!(
            "static {element:?} *at{seed}({element:?} *base, {size} stride, {size} row, \
             {size} column) {{ return &base[row * stride + column]; }}"
        ));
    }
    let names = Vec::from_iter(kernel.parameters().map(Parameter::name));
    let prototype = prototype(kernel);
    let mut declarations = Vec::new();
    if kernel.passing != Passing::Arguments {
        declarations.push(format!("struct shape{seed} {{ {size} {}; }};", names.join(", ")));
    }
    declarations.iter().for_each(|line| source.line(line));
    let is_inlined = matches!(kernel.passing, Passing::Inlined(_));
    // LLVM inlines a static function with one caller, but only after our pass has seen it.
    let linkage = match source.language {
        _ if !is_inlined => "__attribute__((noinline)) ",
        Language::SplitC => "",
        _ => "static ",
    };
    source.open(format!("{linkage}{prototype} {{"));
    if is_inlined {
        let copies = Vec::from_iter(names.iter().map(|name| format!("{name} = shape->{name}")));
        source.line(format!("{size} {};", copies.join(", ")));
    }
    body(source, kernel);
    source.close("}");
    if source.language == Language::SplitC {
        source.callers += &format!("{}\n{prototype};", declarations.concat());
    }
    source.callers += &caller(kernel, is_inlined);
}

fn prototype(kernel: &Kernel) -> String {
    let size = type_name(kernel.size_type);
    let mut parameters = match kernel.passing {
        Passing::Arguments => {
            Vec::from_iter(kernel.parameters().map(|own| format!("{size} {}", own.name())))
        }
        _ => vec![format!("const struct shape{} *shape", kernel.seed)],
    };
    let restrict = if kernel.is_restrict { "restrict " } else { "" };
    for (array, name) in POINTERS.into_iter().enumerate() {
        let (element, stride) = (kernel.element_of(array), kernel.stride_of(array).name());
        parameters.push(match kernel.arrays[array] {
            _ if array < 2 && has_one_pointer(kernel) => {
                format!("void *{}", ["buffer", "unused"][array])
            }
            Storage::VariableLength => format!("{element:?} (*{restrict}{name})[{stride}]"),
            _ => format!("{element:?} *{restrict}{name}"),
        });
    }
    format!("void kernel{}({}, {:?} *results)", kernel.seed, parameters.join(", "), kernel.element)
}

fn has_one_pointer(kernel: &Kernel) -> bool {
    kernel.retyping.is_some_and(|retyping| retyping.is_one_pointer)
}

fn body(source: &mut Source, kernel: &Kernel) {
    use Surrounding::*;
    let (element, [total, other]) = (kernel.element, RETURNED);
    let weight = Speller { kernel, is_fortran: false }.parameter(Parameter::Weight);
    let has = |surrounding| kernel.surroundings.contains(&surrounding);
    let beside = |source: &mut Source, lines: &[(Surrounding, &str)]| {
        lines.iter().filter(|line| has(line.0)).for_each(|line| source.line(line.1));
    };
    if has_one_pointer(kernel) {
        source.line(format!("{:?} *p = buffer; {element:?} *q = buffer;", kernel.element_of(0)));
    }
    if kernel.parameters().any(|parameter| parameter == Parameter::Lane) {
        source.line(match kernel.passing {
            Passing::Struct => format!("{} lane = shape->lane & 1;", type_name(kernel.size_type)),
            _ => "lane &= 1;".into(),
        });
    }
    source.line(format!("{element:?} {total} = 1, {other} = 2;"));
    beside(
        source,
        &[
            (Alloca, "char *scratch = 0;"),
            (ReturnAddress, "void *caller = 0;"),
            (Label, "int rounds = 0; label = &&again;"),
        ],
    );
    if has(Branch) {
        source.open(format!("if ({weight} != 5) {{"));
    }
    beside(
        source,
        &[
            (Alloca, &format!("scratch = __builtin_alloca(64 + {weight});")),
            (Alloca, &format!("__builtin_memset(scratch, {weight}, 64);")),
            (ReturnAddress, "caller = __builtin_return_address(0);"),
            (Label, "again:;"),
            (CallBefore, &format!("note({weight});")),
        ],
    );
    c::nest(source, kernel);
    beside(
        source,
        &[(CallAfter, &format!("note({total} > 2);")), (Label, "if (++rounds < 2) goto again;")],
    );
    if has(Branch) {
        source.close("}");
    }
    beside(
        source,
        &[(Alloca, "note_bytes(scratch, 64);"), (ReturnAddress, "note_caller(caller);")],
    );
    source.line(format!("results[0] = {total}, results[1] = {other};"));
}

fn caller(kernel: &Kernel, is_inlined: bool) -> String {
    let argument = |parameter: Parameter| {
        let constant = kernel.constants().iter().find(|constant| constant.0 == parameter);
        constant.map_or(format!("given[{}]", parameter.position()), |own| own.1.to_string())
    };
    let seed = kernel.seed;
    let mut arguments = Vec::from_iter(kernel.parameters().map(argument)).join(", ");
    if kernel.passing != Passing::Arguments {
        arguments = format!("&(struct shape{seed}){{{arguments}}}");
    }
    // `optnone` saves compile time.
    let attributes = if is_inlined { "used" } else { "used, noinline, optnone" };
    format!(
        "\n__attribute__(({attributes}))\n\
         void run{seed}(const long *given, void *p, void *q, void *r, void *results) {{\n  \
         kernel{seed}({arguments}, p, q, r, results);\n}}\n"
    )
}
