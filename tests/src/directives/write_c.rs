//! Writes kernels as one C file, and notes the line of each directive.

use super::Mode;
use super::kernel::{
    Action, Affine, Comparison, Condition, DEEPEST, Element, Header, Integer, Kernel, Loop, Node,
    Place, Statement, Storage, Subscript, Test, Update, Value, Variable,
};
use super::stack::Directive;

pub const PRELUDE: &str = include_str!("prelude.h");
const COUNTERS: [&str; DEEPEST] = ["i", "j", "k", "l"];
const POINTERS: [&str; 3] = ["p", "q", "r"];
const GLOBALS: [&str; 3] = ["A", "B", "C"];

pub struct Source {
    lines: Vec<String>,
    pub stacks: Vec<WrittenStack>,
    /// For each kernel, the number of its last line.
    ends: Vec<usize>,
}

pub struct WrittenStack {
    pub seed: u64,
    /// Each directive with its line, from the top.
    pub directives: Vec<(usize, Directive)>,
}

impl Source {
    pub fn of(kernels: &[Kernel], mode: Mode) -> Self {
        let lines = PRELUDE.lines().map(String::from).collect();
        let mut source = Self { lines, stacks: Vec::new(), ends: Vec::new() };
        for kernel in kernels {
            Writer { source: &mut source, kernel, mode, indent: 0, level: 0 }.function();
            source.ends.push(source.lines.len());
        }
        source.lines.push("const struct kernel kernels[] = {".into());
        source.lines.extend(kernels.iter().map(|kernel| {
            let Kernel { seed, element, .. } = kernel;
            let negative = u8::from(kernel.takes_negative_sizes);
            // C forbids a subscript past the row of a true array.
            let short = u8::from(!kernel.arrays.contains(&Storage::VariableLength));
            format!("  {{run{seed}, Of{element:?}, {negative}, {short}}},")
        }));
        source.lines.push("  {0}};\n".into());
        source
    }

    /// The place in the file of the kernel that has this line.
    pub fn kernel_at(&self, line: usize) -> usize {
        self.ends.partition_point(|&end| end < line)
    }

    pub fn text(&self) -> String {
        self.lines.join("\n")
    }
}

fn type_name(integer: Integer) -> &'static str {
    match integer {
        Integer::Int => "int",
        Integer::Long => "long",
        Integer::Unsigned => "unsigned",
        Integer::Size => "size_t",
    }
}

struct Writer<'a> {
    source: &'a mut Source,
    kernel: &'a Kernel,
    mode: Mode,
    indent: usize,
    /// How many loops are open.
    level: usize,
}

impl Writer<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.indent -= usize::from(text == "}");
        self.source.lines.push("  ".repeat(self.indent) + text);
        self.indent += usize::from(text.ends_with('{'));
    }

    fn function(&mut self) {
        let Kernel { seed, element, arrays, .. } = self.kernel;
        let (element, size) = (format!("{element:?}"), type_name(self.kernel.size_type));
        if arrays.contains(&Storage::Accessor) {
            self.line(format!(
                "static {element} *at{seed}({element} *base, {size} stride, {size} row, \
                 {size} column) {{ return &base[row * stride + column]; }}"
            ));
        }
        let mut parameters = format!("{size} n, {size} m, {size} stride");
        let mut sizes = String::from("call->n, call->m, call->stride");
        if self.kernel.sizes_in_struct {
            self.line(format!("struct shape{seed} {{ {size} n, m, stride; }};"));
            parameters = format!("const struct shape{seed} *shape");
            sizes = format!("&(struct shape{seed}){{{sizes}}}");
        }
        for (storage, name) in arrays.iter().zip(POINTERS) {
            parameters += &match storage {
                Storage::VariableLength => format!(", {element} {name}[][stride]"),
                _ => format!(", {element} *{name}"),
            };
        }
        self.line(format!("__attribute__((noinline)) {element} kernel{seed}({parameters}) {{"));
        self.line(format!("{element} total = 1;"));
        self.node(&self.kernel.nest);
        self.line("return total;");
        self.line("}");
        self.line(format!(
            "__attribute__((noinline, optnone)) static void run{seed}(const struct call *call) {{"
        ));
        self.line(format!(
            "*({element} *)call->result = kernel{seed}({sizes}, call->p, call->q, call->r);"
        ));
        self.line("}");
        self.line("");
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Loop(a_loop) => self.a_loop(a_loop),
            Node::Block(stack, loops) => {
                self.stack(stack);
                self.line("{");
                loops.iter().for_each(|a_loop| self.a_loop(a_loop));
                self.line("}");
            }
            Node::Statement(statement) => self.line(self.statement(statement)),
        }
    }

    fn stack(&mut self, stack: &[Directive]) {
        if self.mode == Mode::Automatic {
            return;
        }
        let mut directives = Vec::new();
        for directive in stack.iter().rev() {
            self.line(format!("#pragma xTool {directive}"));
            directives.push((self.source.lines.len(), directive.clone()));
        }
        if !directives.is_empty() {
            self.source.stacks.push(WrittenStack { seed: self.kernel.seed, directives });
        }
    }

    fn a_loop(&mut self, Loop { stack, guard, header, body }: &Loop) {
        let [declaration, test, step] = self.header(header);
        let has_braces = guard.is_some() || header.is_while;
        if has_braces {
            self.line(self.guard(guard) + "{");
        }
        if header.is_while {
            self.line(format!("{declaration};"));
            self.stack(stack);
            self.line(format!("while ({test}) {{"));
        } else {
            self.stack(stack);
            self.line(format!("for ({declaration}; {test}; {step}) {{"));
        }
        self.level += 1;
        body.iter().for_each(|node| self.node(node));
        self.level -= 1;
        if header.is_while && !step.is_empty() {
            self.line(step + ";");
        }
        self.line("}");
        if has_braces {
            self.line("}");
        }
    }

    fn header(&self, header: &Header) -> [String; 3] {
        let counter = COUNTERS[self.level];
        let operator = match (header.test, header.step > 0) {
            (Test::Strict, true) => " <",
            (Test::Strict, false) => " >",
            (Test::Inclusive, true) => " <=",
            (Test::Inclusive, false) => " >=",
            (Test::NotEqual, _) => " !=",
            (Test::PostDecrement, _) => "-- >",
        };
        let step = match header.step {
            _ if header.test == Test::PostDecrement => String::new(),
            1 => format!("{counter}++"),
            -1 => format!("{counter}--"),
            step @ 0.. => format!("{counter} += {step}"),
            step => format!("{counter} -= {}", -step),
        };
        [
            format!(
                "{} {counter} = {}",
                type_name(header.counter_type),
                self.affine(&header.start)
            ),
            format!("{counter}{operator} {}", self.affine(&header.limit)),
            step,
        ]
    }

    fn statement(&self, statement: &Statement) -> String {
        let action = match &statement.action {
            Action::Continue => "continue".into(),
            Action::Break => "break".into(),
            Action::Assign(target, update, value) => {
                let (target, value) = (self.place(target), self.value(value));
                match update {
                    Update::Declare => format!("{:?} {target} = {value}", self.kernel.element),
                    Update::Set => format!("{target} = {value}"),
                    Update::Add => format!("{target} += {value}"),
                    Update::Blend => {
                        format!("{target} = {target} * {} + {value}", self.number("5", "0.625"))
                    }
                }
            }
        };
        format!("{}{action};", self.guard(&statement.guard))
    }

    /// A literal for the kernel's elements. Fractions keep floating values from overflowing.
    fn number(&self, integer: &str, fraction: &str) -> String {
        match self.kernel.element {
            Element::Double => fraction.into(),
            Element::Float => format!("{fraction}f"),
            _ => integer.into(),
        }
    }

    fn value(&self, value: &Value) -> String {
        let element = self.kernel.element;
        let operands = Vec::from_iter(value.operands.iter().map(|place| self.place(place)));
        let mut terms = match &operands[..] {
            [] => vec![self.number("0", "0.25")],
            [copied] if value.counter.is_none() => vec![copied.clone()],
            // The constant keeps a floating value from zero, which infinity would turn into NaN.
            [a, b] if value.is_product => vec![format!("{a} * {b}"), self.number("1", "0.25")],
            _ => (operands.iter().zip([("3", "0.3"), ("7", "0.4")].iter().cycle()))
                .map(|(operand, weight)| format!("{operand} * {}", self.number(weight.0, weight.1)))
                .chain([self.number("1", "0.25")])
                .collect(),
        };
        terms.extend(value.counter.map(|level| format!("({element:?}){}", COUNTERS[level])));
        if let Some(divisor) = &value.divisor {
            terms.push(format!("({element:?})(100 / {} & 7)", self.subscript(divisor)));
        }
        terms.join(" + ")
    }

    fn guard(&self, guard: &Option<Condition>) -> String {
        let condition = match guard {
            None => return String::new(),
            Some(Condition::Compare(left, comparison, right)) => {
                let operator = match comparison {
                    Comparison::Less => "<",
                    Comparison::AtLeast => ">=",
                    Comparison::Equal => "==",
                    Comparison::NotEqual => "!=",
                };
                format!("{} {operator} {}", self.affine(left), self.affine(right))
            }
            Some(Condition::Data(place)) => self.place(place) + &self.number(" & 2", " > 1.0"),
            Some(Condition::NonZero(divisor)) => self.subscript(divisor) + " != 0",
        };
        format!("if ({condition}) ")
    }

    fn place(&self, place: &Place) -> String {
        let (array, subscripts) = match place {
            Place::Returned => return "total".into(),
            Place::Private { id, .. } => return format!("t{id}"),
            Place::Element(array, subscripts) => (*array, subscripts),
        };
        let [row, column] = [0, subscripts.len() - 1].map(|at| self.subscript(&subscripts[at]));
        let (pointer, stride) = (POINTERS[array], self.size("stride"));
        let flattened = |stride| format!("{pointer}[{} * {stride} + {column}]", grouped(&row));
        match self.kernel.arrays[array] {
            Storage::Global => {
                format!("{}_{:?}[{row}][{column}]", GLOBALS[array], self.kernel.element)
            }
            Storage::Vector => format!("{pointer}[{column}]"),
            Storage::Strided => flattened(stride),
            Storage::Packed => flattened(self.size("m")),
            Storage::VariableLength => format!("{pointer}[{row}][{column}]"),
            Storage::Accessor => {
                format!("*at{}({pointer}, {stride}, {row}, {column})", self.kernel.seed)
            }
        }
    }

    fn subscript(&self, subscript: &Subscript) -> String {
        match subscript {
            Subscript::Affine(affine) => self.affine(affine),
            Subscript::Remainder(affine, by) => format!("{} % {by}", grouped(&self.affine(affine))),
            Subscript::Quotient(affine, by) => format!("{} / {by}", grouped(&self.affine(affine))),
            Subscript::Loaded(affine) => format!("table[{}]", self.affine(affine)),
        }
    }

    fn affine(&self, affine: &Affine) -> String {
        let variables = affine.terms.iter().map(|&(factor, variable)| {
            let name = match variable {
                Variable::Counter(level) => COUNTERS[level].into(),
                Variable::N => self.size("n"),
                Variable::M => self.size("m"),
            };
            (factor, if factor.abs() == 1 { name } else { format!("{} * {name}", factor.abs()) })
        });
        let mut terms = Vec::from_iter(variables);
        if affine.constant != 0 || terms.iter().all(|term| term.0 < 0) {
            terms.push((affine.constant, affine.constant.abs().to_string()));
        }
        // Subtractions come last, so that no unsigned sum wraps on the way.
        terms.sort_by_key(|term| term.0 < 0);
        let signed = |(factor, text)| format!(" {} {text}", if factor < 0 { '-' } else { '+' });
        terms.into_iter().map(signed).collect::<String>().trim_start_matches(" + ").into()
    }

    fn size(&self, name: &str) -> String {
        if self.kernel.sizes_in_struct { format!("shape->{name}") } else { name.into() }
    }
}

fn grouped(expression: &str) -> String {
    if expression.contains(' ') { format!("({expression})") } else { expression.into() }
}
