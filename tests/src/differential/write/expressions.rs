//! Subscripts, values and conditions, which C and Fortran spell much alike.

use crate::differential::kernel::{
    ARRAYS, Affine, Comparison, Condition, DEEPEST, Element, Kernel, Parameter, Passing, Place,
    Storage, Subscript, Update, Value, Variable,
};

pub const COUNTERS: [&str; DEEPEST] = ["i", "j", "k", "l"];
pub const POINTERS: [&str; ARRAYS] = ["p", "q", "r"];
pub const RETURNED: [&str; 2] = ["total", "other"];
const GLOBALS: [&str; ARRAYS] = ["A", "B", "C"];

#[derive(Clone, Copy)]
pub struct Speller<'a> {
    pub kernel: &'a Kernel,
    pub is_fortran: bool,
}

impl Speller<'_> {
    pub fn assignment(self, target: &Place, update: Update, value: &Value) -> String {
        let (target, text) = (self.place(target), self.value(value));
        let term = self.operand(value, '+');
        match (update, self.is_fortran) {
            (Update::Declare, false) => format!("{:?} {target} = {text}", self.kernel.element),
            (Update::Declare | Update::Set, _) => format!("{target} = {text}"),
            (Update::Add, false) => format!("{target} += {text}"),
            (Update::Add, true) => format!("{target} = {target} + {text}"),
            (Update::Subtract, _) => format!("{target} = {target} - {term}"),
            (Update::Blend, _) => {
                format!("{target} = {target} * {} + {text}", self.literal(5, 0.625))
            }
            (Update::Maximum, false) => format!("{target} = {target} > {text} ? {target} : {text}"),
            (Update::Maximum, true) => format!("{target} = max({target}, {text})"),
            (Update::Xor, _) => format!("{target} ^= {text}"),
            (Update::Multiply, _) => format!("{target} *= ({text}) | 1u"),
        }
    }

    fn value(self, value: &Value) -> String {
        match value {
            Value::Read(place) => self.place(place),
            &Value::Converted(variable) => self.converted(&self.variable(variable)),
            &Value::Literal(integer, fraction) => self.literal(integer, fraction),
            Value::Binary(left, sign, right) => {
                let left =
                    if "+-".contains(*sign) { self.value(left) } else { self.operand(left, '+') };
                format!("{left} {sign} {}", self.operand(right, *sign))
            }
            Value::Reciprocal(divisor) => {
                let quotient = format!("100 / {}", grouped(&self.subscript(divisor)));
                let low_bits = if self.is_fortran { "iand(int(Q), 7)" } else { "(Q & 7)" };
                self.converted(&low_bits.replace('Q', &quotient))
            }
        }
    }

    /// What stands to the right of this sign. Fortran's parentheses bar contraction, so only those
    /// that are needed are written.
    fn operand(self, value: &Value, after: char) -> String {
        match value {
            Value::Binary(_, sign, _) if "+-".contains(*sign) || "*/".contains(after) => {
                format!("({})", self.value(value))
            }
            _ => self.value(value),
        }
    }

    fn converted(self, integer: &str) -> String {
        let element = self.kernel.element;
        if self.is_fortran {
            format!("real({integer}, {})", element.bytes())
        } else {
            format!("({element:?}){integer}")
        }
    }

    fn literal(self, integer: u8, fraction: f32) -> String {
        match (self.kernel.element, self.is_fortran) {
            (Element::Double, true) => format!("{fraction:?}d0"),
            (Element::Double, false) | (Element::Float, true) => format!("{fraction:?}"),
            (Element::Float, false) => format!("{fraction:?}f"),
            _ => format!("{integer}u"),
        }
    }

    pub fn condition(self, condition: &Condition) -> String {
        let differs = if self.is_fortran { "/=" } else { "!=" };
        let is_floating = self.kernel.element.is_floating();
        match condition {
            Condition::Compare(left, comparison, right) => {
                let operator = match comparison {
                    Comparison::Less => "<",
                    Comparison::AtLeast => ">=",
                    Comparison::Equal => "==",
                    Comparison::NotEqual => differs,
                };
                format!("{} {operator} {}", self.affine(left), self.affine(right))
            }
            Condition::Data(place) => self.place(place) + if is_floating { " > 1" } else { " & 2" },
            Condition::RareData(place) if is_floating => {
                format!("{} < {}", self.place(place), self.literal(0, 0.55))
            }
            Condition::RareData(place) => self.place(place) + " % 23 == 0",
            Condition::NonZero(divisor) => format!("{} {differs} 0", self.subscript(divisor)),
        }
    }

    pub fn place(self, place: &Place) -> String {
        let (array, subscripts) = match place {
            Place::Returned(index) => return RETURNED[*index].into(),
            Place::Private { id, .. } => return format!("t{id}"),
            Place::Element(array, subscripts) => (*array, subscripts),
        };
        let [row, column] = [0, subscripts.len() - 1].map(|at| self.subscript(&subscripts[at]));
        let (pointer, stride) = (POINTERS[array], self.parameter(self.kernel.stride_of(array)));
        let flattened = |pitch: &str| {
            self.indexed(pointer, &format!("{} * {pitch} + {}", grouped(&row), grouped(&column)))
        };
        match self.kernel.arrays[array] {
            Storage::Global => {
                format!("{}_{:?}[{row}][{column}]", GLOBALS[array], self.kernel.element)
            }
            Storage::Vector => self.indexed(pointer, &column),
            Storage::Strided => flattened(&stride),
            Storage::Packed(size) => flattened(&self.parameter(size)),
            Storage::Pitched(pitch) => flattened(&pitch.to_string()),
            Storage::VariableLength if self.is_fortran => format!("{pointer}({column}, {row})"),
            Storage::VariableLength => format!("{pointer}[{row}][{column}]"),
            Storage::Accessor => {
                format!("*at{}({pointer}, {stride}, {row}, {column})", self.kernel.seed)
            }
        }
    }

    fn indexed(self, name: &str, index: &str) -> String {
        if self.is_fortran { format!("{name}({index})") } else { format!("{name}[{index}]") }
    }

    fn subscript(self, subscript: &Subscript) -> String {
        let infix = |left, sign, right: &str| {
            format!("{} {sign} {}", grouped(&self.affine(left)), grouped(right))
        };
        match subscript {
            Subscript::Affine(affine) => self.affine(affine),
            Subscript::Remainder(affine, by) if self.is_fortran => {
                format!("mod(int({}), int({}))", self.affine(affine), self.affine(by))
            }
            Subscript::Remainder(affine, by) => infix(affine, '%', &self.affine(by)),
            Subscript::Masked(affine, mask) => infix(affine, '&', &self.affine(mask)),
            Subscript::Quotient(affine, by) => infix(affine, '/', &by.to_string()),
            Subscript::Loaded(affine) => self.indexed("table", &self.affine(affine)),
        }
    }

    pub fn affine(self, affine: &Affine) -> String {
        let variables = affine.terms.iter().map(|&(factor, variable)| {
            let name = self.variable(variable);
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

    fn variable(self, variable: Variable) -> String {
        match variable {
            Variable::Counter(level) => COUNTERS[level].into(),
            Variable::Parameter(parameter) => self.parameter(parameter),
        }
    }

    pub fn parameter(self, parameter: Parameter) -> String {
        let is_in_struct = self.kernel.passing == Passing::Struct && parameter != Parameter::Lane;
        format!("{}{}", if is_in_struct { "shape->" } else { "" }, parameter.name())
    }
}

fn grouped(expression: &str) -> String {
    if expression.contains(' ') { format!("({expression})") } else { expression.into() }
}
