//! Expressions as IR: arithmetic with the flags that hold, comparisons and addresses.

use super::{Value, Writer};
use crate::nests::program::*;

impl Writer<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Const(ty, value) => Value {
                ty: format!("i{}", ty.bits),
                name: Int::signed(ty.bits).wrap(*value).to_string(),
            },
            Expr::Var(var) => self.variables[var.id].clone().expect("it is set before its use"),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Cast(ty, operand) => self.resized(operand, ty.bits),
            Expr::Select(select) => {
                let test = self.test(&select.0);
                let (then, otherwise) = (self.value(&select.1), self.value(&select.2));
                let otherwise = self.bitcast(otherwise, &then.ty);
                self.define(&then.ty, format!("select {test}, {then}, {otherwise}"))
            }
            Expr::Address(address) => self.address(address),
            Expr::Lookup(index) => {
                let (ptr, index) = (self.dialect.pointer_to("i32"), self.value(index));
                let element =
                    self.define(&ptr, format!("getelementptr i32, {ptr} %table, {index}"));
                self.define("i32", format!("load i32, {element}, align 4"))
            }
        }
    }

    fn resized(&mut self, expr: &Expr, bits: u32) -> Value {
        let from = expr.int();
        if let Expr::Const(_, value) = expr {
            return self.value(&Expr::constant(Int::signed(bits), *value));
        }
        let value = self.value(expr);
        let cast = match bits.cmp(&from.bits) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Less => "trunc",
            _ if from.signed => "sext",
            _ => "zext",
        };
        self.define(&format!("i{bits}"), format!("{cast} {value} to i{bits}"))
    }

    pub(super) fn bitcast(&mut self, value: Value, ty: &str) -> Value {
        if value.ty == ty { value } else { self.define(ty, format!("bitcast {value} to {ty}")) }
    }

    pub(super) fn pointer(&mut self, expr: &Expr, pointee: &str) -> Value {
        let value = self.value(expr);
        self.bitcast(value, &self.dialect.pointer_to(pointee))
    }

    fn binary(&mut self, binary: &Binary) -> Value {
        let (left, right) = (self.value(&binary.left), self.value(&binary.right));
        let (ty, signed) = (&left.ty, binary.ty.signed);
        let sign = if signed { 's' } else { 'u' };
        let (nuw, nsw) = match self.program.flags {
            Flags::None => (false, false),
            Flags::LikeC => (false, signed),
            Flags::All => (true, true),
        };
        let nuw = if nuw && !binary.unsigned_wrap.get() { " nuw" } else { "" };
        let nsw = if nsw && !binary.signed_wrap.get() { " nsw" } else { "" };
        let name = format!("{:?}", binary.op).to_lowercase();
        let opcode = match binary.op {
            Op::Add | Op::Sub | Op::Mul | Op::Shl => format!("{name}{nuw}{nsw}"),
            Op::Div | Op::Rem => format!("{sign}{name}"),
            Op::Shr => if signed { "ashr" } else { "lshr" }.to_owned(),
            Op::And => name,
            Op::Min | Op::Max if self.program.canonical => {
                return self
                    .define(ty, format!("call {ty} @llvm.{sign}{name}.{ty}({left}, {right})"));
            }
            Op::Min | Op::Max => {
                let order = if binary.op == Op::Min { "lt" } else { "gt" };
                let test = self.define("i1", format!("icmp {sign}{order} {left}, {}", right.name));
                return self.define(ty, format!("select {test}, {left}, {right}"));
            }
        };
        self.define(ty, format!("{opcode} {left}, {}", right.name))
    }

    pub(super) fn test(&mut self, test: &Cond) -> Value {
        let instruction = match test {
            Cond::And(left, right) | Cond::Or(left, right) => {
                let (left, right) = (self.test(left), self.test(right));
                match (matches!(test, Cond::And(..)), self.program.canonical) {
                    (true, true) => format!("select {left}, {right}, i1 false"),
                    (false, true) => format!("select {left}, i1 true, {right}"),
                    (true, false) => format!("and {left}, {}", right.name),
                    (false, false) => format!("or {left}, {}", right.name),
                }
            }
            Cond::Compare(relation, left, right) => {
                let sign = match relation {
                    Relation::Eq | Relation::Ne => "",
                    _ if left.ty().is_some_and(|ty| ty.signed) => "s",
                    _ => "u",
                };
                let relation = format!("{relation:?}").to_lowercase();
                let (left, right) = (self.value(left), self.value(right));
                let right = self.bitcast(right, &left.ty);
                format!("icmp {sign}{relation} {left}, {}", right.name)
            }
        };
        self.define("i1", instruction)
    }

    fn address(&mut self, address: &Address) -> Value {
        let bits = self.program.pointer_bits;
        let inbounds = self.program.flags != Flags::None && !address.strays.get();
        let mut indices: Vec<_> =
            address.indices.iter().map(|index| self.resized(index, bits)).collect();
        let base = self.value(&address.base);
        let (size, extents) = match &address.shape {
            Shape::Array { size, extents } => (size, extents),
            Shape::Field(field) => {
                indices.insert(1, Value { ty: "i32".to_owned(), name: field.to_string() });
                let element = format!("i{}", FIELDS[*field].1 * 8);
                return self.offset(inbounds, base, "%record", &indices, &element);
            }
        };
        let element = format!("i{}", size * 8);
        let array = extents.iter().try_rfold(element.clone(), |inner, extent| match extent {
            Expr::Const(_, extent) => Some(format!("[{extent} x {inner}]")),
            _ => None,
        });
        if let Some(array) = array {
            return self.offset(inbounds, base, &array, &indices, &element);
        }
        // A variable-length array takes one step for each dimension, as in clang.
        let nsw = if inbounds { " nsw" } else { "" };
        let mut pointer = base;
        for (dimension, mut index) in indices.into_iter().enumerate() {
            for extent in &extents[dimension..] {
                let extent = self.resized(extent, bits);
                index = self.define(&extent.ty, format!("mul{nsw} {index}, {}", extent.name));
            }
            pointer = self.offset(inbounds, pointer, &element, &[index], &element);
        }
        pointer
    }

    fn offset(
        &mut self,
        inbounds: bool,
        base: Value,
        from: &str,
        indices: &[Value],
        to: &str,
    ) -> Value {
        let base = self.bitcast(base, &self.dialect.pointer_to(from));
        let inbounds = if inbounds { " inbounds" } else { "" };
        let indices: String = indices.iter().map(|index| format!(", {index}")).collect();
        self.define(
            &self.dialect.pointer_to(to),
            format!("getelementptr{inbounds} {from}, {base}{indices}"),
        )
    }
}
