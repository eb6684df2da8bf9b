//! Writes a kernel as C, or as a fixture that the optimiser reads without LLVM.

use super::kernel::{Array, Complex, Kernel, Loop, Statement, Type, Value, loops};

const PRELUDE: &str = "\
#define min(x, y) ((x) < (y) ? (x) : (y))
#define max(x, y) ((x) > (y) ? (x) : (y))
";

struct Writer<'a> {
    kernel: &'a Kernel,
    is_fixture: bool,
}

/// The function `name`, with directives before its first loop, and `call_NAME` for the timer.
pub fn c(kernel: &Kernel, name: &str, directives: &[String]) -> String {
    let (writer, mut text) =
        (Writer { kernel, is_fixture: false }, format!("// {}\n{PRELUDE}", kernel.family));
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

/// A fixture is one nest, and its loops have no steps.
pub fn fixture(kernel: &Kernel) -> Option<String> {
    matches!(kernel.body[..], [Statement::For(..)]).then_some(())?;
    loops(&kernel.body).iter().all(|header| header.step == 1).then_some(())?;
    let writer = Writer { kernel, is_fixture: true };
    let mut parameters = Vec::from_iter(kernel.integers().map(|name| format!("{name}: usize")));
    parameters.push(format!("alpha: {}", writer.type_name(kernel.arithmetic)));
    let unique = if kernel.is_restrict { "&mut " } else { "" };
    for Array { name, element, .. } in &kernel.arrays {
        parameters.push(format!("{name}: {unique}[{}]", writer.type_name(*element)));
    }
    Some(format!("fn kernel({}) {{\n{}}}\n", parameters.join(", "), writer.block(&kernel.body, 1)))
}

/// As an operand of a product.
pub fn factor(index: &str) -> String {
    if index.contains(' ') { format!("({index})") } else { index.into() }
}

impl Writer<'_> {
    fn type_name(&self, ty: Type) -> &'static str {
        let (c, fixture) = match ty {
            // To widen it costs the same with and without a sign.
            Type::U8 => ("unsigned char", "i8"),
            Type::I8 => ("signed char", "i8"),
            Type::I16 => ("short", "i16"),
            Type::I32 => ("int", "i32"),
            Type::I64 => ("long", "i64"),
            Type::F32 => ("float", "f32"),
            Type::F64 => ("double", "f64"),
        };
        if self.is_fixture { fixture } else { c }
    }

    fn block(&self, body: &[Statement], depth: usize) -> String {
        let indent = "  ".repeat(depth);
        let braced = |body| format!("{{\n{}{indent}}}", self.block(body, depth + 1));
        let lines = body.iter().map(|statement| match statement {
            Statement::For(header, body) => format!("for {} {}", self.header(header), braced(body)),
            Statement::If(test, body) => format!("if ({}) {}", self.value(test), braced(body)),
            Statement::Let(name, value) => {
                let ty = self.type_name(self.kernel.arithmetic);
                let start = if self.is_fixture { "let" } else { ty };
                format!("{start} {} = {};", self.value(name), self.value(value))
            }
            Statement::Assign(place, value) => self.store(place, "=", value),
            Statement::Add(place, term) => match self.contracted("+", place, term) {
                Some(sum) => format!("{} = {sum};", self.place(place)),
                None => self.store(place, "+=", term),
            },
        });
        lines.map(|line| format!("{indent}{line}\n")).collect()
    }

    fn header(&self, Loop { counter, start, end, step, is_reversed, .. }: &Loop) -> String {
        let ty = self.kernel.index_type;
        match (is_reversed, step) {
            (true, _) if self.is_fixture => format!("{counter} in ({start}..{end}).rev()"),
            _ if self.is_fixture => format!("{counter} in {start}..{end}"),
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
            Some(Complex::Struct) if !self.is_fixture => {
                format!("{name}[{index}].{}", ["re", "im"][*part])
            }
            Some(_) => format!("{name}[2*{} + {part}]", factor(index)),
        }
    }

    /// The type of an element that needs a conversion.
    fn narrow_type(&self, place: &Value) -> Option<Type> {
        let Value::Element { array, .. } = place else { return None };
        Some(self.kernel.arrays[*array].element).filter(|&ty| ty != self.kernel.arithmetic)
    }

    fn store(&self, place: &Value, operator: &str, value: &Value) -> String {
        let value = match self.narrow_type(place).filter(|_| self.is_fixture) {
            Some(ty) => self.converted(self.operand(value), ty),
            None => self.value(value),
        };
        format!("{} {operator} {value};", self.place(place))
    }

    fn converted(&self, text: String, to: Type) -> String {
        let ty = self.type_name(to);
        if self.is_fixture { format!("({text} as {ty})") } else { format!("({ty}){text}") }
    }

    fn operand(&self, value: &Value) -> String {
        let text = self.value(value);
        if matches!(value, Value::Binary(..)) { format!("({text})") } else { text }
    }

    /// A fixture spells out the `fmuladd` that clang makes of a sum. It prefers the left product.
    fn contracted(&self, operator: &str, left: &Value, right: &Value) -> Option<String> {
        (self.is_fixture && self.kernel.arithmetic.is_float()).then_some(())?;
        let sign = ["+", "-"].contains(&operator).then(|| operator.trim_matches('+'))?;
        let (signs, factors, term) = match (left, right) {
            (Value::Binary("*", factors), term) => (["", sign], factors, term),
            (term, Value::Binary("*", factors)) => ([sign, ""], factors, term),
            _ => return None,
        };
        let [a, b, c] = [&factors[0], &factors[1], term].map(|own| self.operand(own));
        Some(format!("fmuladd({}{a}, {b}, {}{c})", signs[0], signs[1]))
    }

    fn call(&self, name: &str, arguments: &[Value]) -> String {
        let arguments = Vec::from_iter(arguments.iter().map(|own| self.operand(own)));
        let (list, arithmetic) = (arguments.join(", "), self.kernel.arithmetic);
        match name {
            "min" | "max" if self.is_fixture && arithmetic.is_float() => {
                let test = arguments.join(if name == "min" { " < " } else { " > " });
                format!("select({test}, {list})")
            }
            _ if self.is_fixture || ["min", "max"].contains(&name) => format!("{name}({list})"),
            _ if arithmetic == Type::F32 => format!("__builtin_{name}f({list})"),
            _ => format!("__builtin_{name}({list})"),
        }
    }

    fn value(&self, value: &Value) -> String {
        let arithmetic = self.kernel.arithmetic;
        match value {
            Value::Number(number) => match arithmetic {
                _ if self.is_fixture => format!("{number}{}", self.type_name(arithmetic)),
                Type::F32 => format!("{number:?}f"),
                Type::F64 => format!("{number:?}"),
                _ => number.to_string(),
            },
            Value::Variable(name) => name.clone(),
            Value::Index(index) => self.converted(factor(index), arithmetic),
            Value::Element { .. } if self.narrow_type(value).is_some() => {
                self.converted(self.place(value), arithmetic)
            }
            Value::Element { .. } => self.place(value),
            Value::Binary(operator, both) => {
                let [left, right] = &**both;
                self.contracted(operator, left, right).unwrap_or_else(|| {
                    format!("{} {operator} {}", self.operand(left), self.operand(right))
                })
            }
            Value::Call(name, arguments) => self.call(name, arguments),
        }
    }
}
