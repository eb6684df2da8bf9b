//! Writes a kernel as C.

use super::kernel::{Array, Complex, Kernel, Loop, Statement, Type, Value};

const PRELUDE: &str = "\
#define min(x, y) ((x) < (y) ? (x) : (y))
#define max(x, y) ((x) > (y) ? (x) : (y))
";

struct Writer<'a> {
    kernel: &'a Kernel,
}

/// The function `name`, with directives before its first loop, and `call_NAME` for the timer.
pub fn c(kernel: &Kernel, name: &str, directives: &[String]) -> String {
    let (writer, mut text) = (Writer { kernel }, format!("// {}\n{PRELUDE}", kernel.family));
    let integers = kernel.integers().enumerate();
    let mut parameters = Vec::from_iter(integers.map(|(at, integer)| {
        (format!("{} {integer}", kernel.index_type), format!("integers[{at}]"))
    }));
    let alpha = if kernel.arithmetic.is_float() { "0.75" } else { "3" };
    let scalar = writer.type_name(kernel.arithmetic);
    parameters.push((format!("{scalar} alpha"), alpha.into()));
    for (at, array) in kernel.arrays.iter().enumerate() {
        let mut element = writer.type_name(array.element).to_owned();
        if array.complex == Some(Complex::Struct) {
            let definition = format!("struct {name}_complex {{ {element} re, im; }};\n");
            if !text.contains(&definition) {
                text += &definition;
            }
            element = format!("struct {name}_complex");
        }
        let constant = if array.is_written { "" } else { "const " };
        let restrict = if kernel.is_restrict { "restrict " } else { "" };
        parameters.push((
            format!("{constant}{element} *{restrict}{}", array.name),
            format!("arrays[{at}]"),
        ));
    }
    let (parameters, arguments): (Vec<_>, Vec<_>) = parameters.into_iter().unzip();
    text += &format!("__attribute__((noinline))\nvoid {name}({}) {{\n", parameters.join(", "));
    text.extend(directives.iter().map(|line| format!("#pragma xTool {line}\n")));
    text += &writer.block(&kernel.body, 1);
    text + &format!(
        "}}\nvoid call_{name}(const long *integers, void **arrays) {{\n  {name}({});\n}}\n",
        arguments.join(", ")
    )
}

/// As an operand of a product.
pub fn factor(index: &str) -> String {
    if index.contains(' ') { format!("({index})") } else { index.into() }
}

impl Writer<'_> {
    fn type_name(&self, ty: Type) -> &'static str {
        match ty {
            Type::U8 => "unsigned char",
            Type::I8 => "signed char",
            Type::I16 => "short",
            Type::I32 => "int",
            Type::I64 => "long",
            Type::F32 => "float",
            Type::F64 => "double",
        }
    }

    fn block(&self, body: &[Statement], depth: usize) -> String {
        let indent = "  ".repeat(depth);
        let braced = |body| format!("{{\n{}{indent}}}", self.block(body, depth + 1));
        let lines = body.iter().map(|statement| match statement {
            Statement::For(header, body) => format!("for {} {}", self.header(header), braced(body)),
            Statement::If(test, body) => format!("if ({}) {}", self.value(test), braced(body)),
            Statement::Let(name, value) => {
                let ty = self.type_name(self.kernel.arithmetic);
                format!("{ty} {} = {};", self.value(name), self.value(value))
            }
            Statement::Assign(place, value) => {
                format!("{} = {};", self.place(place), self.value(value))
            }
            Statement::Add(place, term) => {
                format!("{} += {};", self.place(place), self.value(term))
            }
        });
        lines.map(|line| format!("{indent}{line}\n")).collect()
    }

    fn header(&self, Loop { counter, start, end, step, is_reversed, .. }: &Loop) -> String {
        let ty = self.kernel.index_type;
        match (is_reversed, step) {
            (true, _) if ty.starts_with("unsigned") => {
                format!("({ty} {counter} = {end}; {counter}-- > {start};)")
            }
            (true, _) => format!("({ty} {counter} = {end} - 1; {counter} >= {start}; {counter}--)"),
            (_, 1) => format!("({ty} {counter} = {start}; {counter} < {end}; {counter}++)"),
            _ => format!("({ty} {counter} = {start}; {counter} < {end}; {counter} += {step})"),
        }
    }

    fn place(&self, place: &Value) -> String {
        let Value::Element { array, index, part } = place else { return self.value(place) };
        let Array { name, complex, .. } = &self.kernel.arrays[*array];
        match complex {
            None => format!("{name}[{index}]"),
            Some(Complex::Struct) => format!("{name}[{index}].{}", ["re", "im"][*part]),
            Some(Complex::Interleaved) => format!("{name}[2*{} + {part}]", factor(index)),
        }
    }

    fn converted(&self, text: String, to: Type) -> String {
        format!("({}){text}", self.type_name(to))
    }

    fn operand(&self, value: &Value) -> String {
        let text = self.value(value);
        if matches!(value, Value::Binary(..)) { format!("({text})") } else { text }
    }

    fn value(&self, value: &Value) -> String {
        let arithmetic = self.kernel.arithmetic;
        match value {
            Value::Number(number) => match arithmetic {
                Type::F32 => format!("{number:?}f"),
                Type::F64 => format!("{number:?}"),
                _ => number.to_string(),
            },
            Value::Variable(name) => name.clone(),
            Value::Index(index) => self.converted(factor(index), arithmetic),
            Value::Element { array, .. } if self.kernel.arrays[*array].element != arithmetic => {
                self.converted(self.place(value), arithmetic)
            }
            Value::Element { .. } => self.place(value),
            Value::Binary(operator, both) => {
                format!("{} {operator} {}", self.operand(&both[0]), self.operand(&both[1]))
            }
            Value::Call(name, arguments) => {
                let arguments = Vec::from_iter(arguments.iter().map(|own| self.value(own)));
                let name = match (*name, arithmetic) {
                    ("min" | "max", _) => name.to_string(),
                    (_, Type::F32) => format!("__builtin_{name}f"),
                    _ => format!("__builtin_{name}"),
                };
                format!("{name}({})", arguments.join(", "))
            }
        }
    }
}
