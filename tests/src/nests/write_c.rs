//! Writes programs as C. Each access has a line of its own, which ends in `// access N`.

use super::case::Case;
use super::program::*;

pub const MARK: &str = "// access ";

const PRELUDE: &str = "\
typedef signed char s8; typedef short s16; typedef int s32; typedef long long s64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long long u64;
#define LOOSE(T) typedef T T##x1 __attribute__((aligned(1))); VECTOR(T, 2) VECTOR(T, 4) VECTOR(T, 8)
#define VECTOR(T, N) typedef T T##x##N __attribute__((ext_vector_type(N), aligned(1)));
LOOSE(u8) LOOSE(u16) LOOSE(u32) LOOSE(u64)
struct record { u32 f0; u16 f1; u8 f2; u8 f3; u32 f4[4]; };
void unknown(void *);
void trace_loop(int); void trace_touch(int, void *, u64, int);
";

/// With `traced`, the functions report their loops and accesses instead of touching memory.
pub fn module(cases: &[&Case], traced: bool) -> String {
    let mut text = PRELUDE.to_owned();
    for array in ARRAYS {
        text += &format!("extern u64 global_{array}[{}];\n", GLOBAL_REACH / 4);
    }
    for case in cases {
        let mut writer = Writer { program: &case.program, traced, text, indent: 0, labels: 0 };
        writer.function(&case.name());
        text = writer.text;
    }
    text
}

pub fn type_name(ty: Option<Int>) -> String {
    match ty {
        Some(Int { bits, signed }) => format!("{}{bits}", if signed { 's' } else { 'u' }),
        None => "void *".to_owned(),
    }
}

struct Writer<'a> {
    program: &'a Program,
    traced: bool,
    text: String,
    indent: usize,
    labels: usize,
}

impl Writer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.indent), line.as_ref());
    }

    fn function(&mut self, name: &str) {
        let program = self.program;
        let restrict = if program.storage == Storage::Restrict { "restrict " } else { "" };
        let mut arguments = ARRAYS.map(|array| format!("void *{restrict}{array}")).to_vec();
        arguments.push("const s32 *restrict table".to_owned());
        let declare = |var: &Var| format!("{} {var}", type_name(var.ty));
        arguments.extend(program.parameters.iter().map(declare));
        self.line(format!("\nu32 {name}(u32 sum, {}) {{", arguments.join(", ")));
        for local in &program.locals {
            self.line(format!("  {};", declare(local)));
        }
        if program.storage == Storage::Global && !self.traced {
            for array in ARRAYS {
                self.line(format!("  {array} = global_{array} + {};", GLOBAL_REACH / 8));
            }
        }
        self.block(&program.body);
        self.line("  return sum;\n}");
    }

    fn block(&mut self, body: &[Stmt]) {
        self.indent += 1;
        body.iter().for_each(|statement| self.statement(statement));
        self.indent -= 1;
    }

    fn trace_loop(&mut self, change: i32) {
        if self.traced {
            self.line(format!("trace_loop({change});"));
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Set(var, value) => self.line(format!("{var} = {};", self.value(value))),
            Stmt::Access(access) if self.traced => self.trace(access),
            Stmt::Access(access) => {
                self.line(format!("{}; {MARK}{}", self.access(access), access.id))
            }
            Stmt::If(test, then, otherwise) => {
                self.line(format!("if {} {{", self.test(test)));
                self.block(then);
                if !otherwise.is_empty() {
                    self.line("} else {");
                    self.block(otherwise);
                }
                self.line("}");
            }
            Stmt::Loop(inner) => {
                let test = self.test(&inner.test);
                let (open, close) = match inner.rotated {
                    true => ("do {".to_owned(), format!("}} while {test};")),
                    false => (format!("while {test} {{"), "}".to_owned()),
                };
                self.trace_loop(1);
                self.line(open);
                self.block(&inner.body);
                self.trace_loop(0);
                self.line(close);
                self.trace_loop(-1);
            }
            Stmt::Cycle { skip, first, second, again } => {
                self.labels += 1;
                let label = self.labels;
                self.line(format!("if {} goto second{label};", self.test(skip)));
                self.line(format!("first{label}:"));
                self.block(first);
                self.line(format!("second{label}:"));
                self.block(second);
                self.line(format!("if {} goto first{label};", self.test(again)));
            }
        }
    }

    fn access(&self, access: &Access) -> String {
        let pointer = self.value(&access.pointer);
        let place = |datum: &Datum| {
            let volatile = if datum.order == Order::Volatile { "volatile " } else { "" };
            let loose = datum.lanes > 1 || access.misaligned.get();
            let lanes = if loose { format!("x{}", datum.lanes) } else { String::new() };
            format!("({volatile}u{}{lanes} *){pointer}", datum.size * 8)
        };
        // Every value goes into `sum`, so that no load is dead.
        match &access.action {
            Action::Load(datum) if datum.order == Order::Atomic => {
                format!("sum = sum * 3 + __atomic_load_n({}, __ATOMIC_SEQ_CST)", place(datum))
            }
            Action::Load(datum) if datum.lanes > 1 => {
                format!("sum = sum * 3 + (*{}).y", place(datum))
            }
            Action::Load(datum) => format!("sum = sum * 3 + *{}", place(datum)),
            Action::Store(datum) if datum.order == Order::Atomic => {
                format!("__atomic_store_n({}, sum, __ATOMIC_SEQ_CST)", place(datum))
            }
            Action::Store(datum) => format!("*{} = (u{})sum", place(datum), datum.size * 8),
            Action::Fill { length } => {
                format!("__builtin_memset((void *){pointer}, 0, {})", self.value(length))
            }
            Action::Copy { source, length, overlaps } => format!(
                "__builtin_{}((void *){pointer}, (void *){}, {})",
                if overlaps.get() { "memmove" } else { "memcpy" },
                self.value(source),
                self.value(length)
            ),
            Action::Call => format!("unknown({pointer})"),
        }
    }

    fn trace(&mut self, access: &Access) {
        for (pointer, length, writes) in access.ranges() {
            let (pointer, length) = (self.value(pointer), self.value(&length));
            let (id, writes) = (access.id, u8::from(writes));
            self.line(format!("trace_touch({id}, {pointer}, {length}, {writes});"));
        }
    }

    fn test(&self, test: &Cond) -> String {
        match test {
            Cond::And(left, right) => format!("({} && {})", self.test(left), self.test(right)),
            Cond::Or(left, right) => format!("({} || {})", self.test(left), self.test(right)),
            Cond::Compare(relation, left, right) => {
                let sign = ["<", "<=", ">", ">=", "==", "!="][*relation as usize];
                format!("({} {sign} {})", self.value(left), self.value(right))
            }
        }
    }

    fn value(&self, expr: &Expr) -> String {
        match expr {
            Expr::Const(ty, value) if *ty == Int::signed(32) && value.abs() < 1 << 31 => {
                value.to_string()
            }
            Expr::Const(ty, value) if value.abs() < 1 << 63 => {
                format!("({}){value}", type_name(Some(*ty)))
            }
            Expr::Const(ty, value) => format!("({}){}ull", type_name(Some(*ty)), *value as u64),
            Expr::Var(var) => var.to_string(),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Cast(ty, operand) => format!("({}){}", type_name(Some(*ty)), self.value(operand)),
            Expr::Select(select) => format!(
                "({} ? (void *){} : (void *){})",
                self.test(&select.0),
                self.value(&select.1),
                self.value(&select.2)
            ),
            Expr::Address(address) => self.address(address),
            Expr::Lookup(index) => format!("table[{}]", self.value(index)),
        }
    }

    fn binary(&self, binary: &Binary) -> String {
        let Binary { op, ty, .. } = *binary;
        let (left, right) = (self.value(&binary.left), self.value(&binary.right));
        let sign = ["+", "-", "*", "/", "%", "<<", ">>", "&", "<", ">"][op as usize];
        let overflows = match op {
            Op::Shl => ty.signed,
            // Narrow operands are promoted to `int`, where only a product can overflow.
            Op::Mul if ty == Int::unsigned(16) => true,
            Op::Add | Op::Sub | Op::Mul if ty.signed && ty.bits >= 32 => {
                binary.signed_wrap.get() || self.program.flags == Flags::None
            }
            _ => false,
        };
        let text = match op {
            Op::Min | Op::Max => format!("({left} {sign} {right} ? {left} : {right})"),
            _ if overflows => format!("((u{0}){left} {sign} (u{0}){right})", ty.bits.max(32)),
            _ => format!("({left} {sign} {right})"),
        };
        if overflows || ty.bits < 32 { format!("({}){text}", type_name(Some(ty))) } else { text }
    }

    fn address(&self, address: &Address) -> String {
        let bits = self.program.pointer_bits;
        let subscript =
            |index: &Expr| match index.int() == Int::unsigned(bits) && address.negative.get() {
                true => format!("[(s{bits}){}]", self.value(index)),
                false => format!("[{}]", self.value(index)),
            };
        let base = self.value(&address.base);
        let first = subscript(&address.indices[0]);
        let rest: String = address.indices[1..].iter().map(subscript).collect();
        match &address.shape {
            Shape::Field(field) => format!("&((struct record *){base}){first}.f{field}{rest}"),
            Shape::Array { size, extents } => {
                let extents: String =
                    extents.iter().map(|e| format!("[{}]", self.value(e))).collect();
                format!("&((u{} (*){extents}){base}){first}{rest}", size * 8)
            }
        }
    }
}
