//! Executes a program on one input, with the machine's integers, and lists the bytes it touches.

use super::program::*;

/// A pointer is its array's number times this, plus a signed offset.
const ARRAY_SPACING: i128 = 1 << 80;
const MAX_TRIPS: u16 = 700;
const MAX_STEPS: usize = 30_000;
const MAX_LENGTH: i128 = 1024;

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub parameters: Vec<i128>,
    /// With `Storage::Overlapping`, the second array starts this many bytes after the first.
    pub shift: i128,
}

/// One range of bytes, touched by one instance of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    pub start: i128,
    pub end: i128,
    pub writes: bool,
    pub iteration: [u16; MAX_DEPTH],
    /// The two ranges of a copy share it. In a cycle, `iteration` does not tell instances apart.
    pub instance: usize,
}

/// What all the runs of a program have shown, beside the cells in its tree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observed {
    /// A value narrower than a pointer wrapped.
    pub wraps: bool,
    /// Some address is not `inbounds`, which C cannot say.
    pub strays: bool,
    /// The greatest distance of any pointer from the start of its array.
    pub reach: i128,
}

/// The run is too long, or touches bytes that no object could span.
#[derive(Debug)]
pub struct Unfit;

pub struct Run {
    /// Indexed by `Access::id`.
    pub touches: Vec<Vec<Touch>>,
    pub steps: usize,
}

pub fn execute(program: &Program, input: &Input, observed: &mut Observed) -> Result<Run, Unfit> {
    let mut values = vec![0; program.variables()];
    values[ARRAYS[1].id] = match program.storage {
        Storage::Overlapping => input.shift,
        _ => ARRAY_SPACING,
    };
    for (parameter, value) in program.parameters.iter().zip(&input.parameters) {
        values[parameter.id] = *value;
    }
    let mut machine = Machine {
        pointer: Int::signed(program.pointer_bits),
        values,
        iteration: [0; MAX_DEPTH],
        run: Run { touches: Vec::new(), steps: 1 },
        observed,
    };
    machine.block(&program.body, 0)?;
    Ok(machine.run)
}

struct Machine<'a> {
    pointer: Int,
    values: Vec<i128>,
    iteration: [u16; MAX_DEPTH],
    run: Run,
    observed: &'a mut Observed,
}

/// A pointer's offset from the start of its array.
fn offset(pointer: i128) -> i128 {
    Int::signed(72).wrap(pointer)
}

impl Machine<'_> {
    fn block(&mut self, body: &[Stmt], depth: usize) -> Result<(), Unfit> {
        for statement in body {
            match statement {
                Stmt::Set(var, value) => self.values[var.id] = self.value(value),
                Stmt::Access(access) => self.access(access)?,
                Stmt::If(test, then, otherwise) => {
                    let taken = if self.holds(test) { then } else { otherwise };
                    self.block(taken, depth)?;
                }
                Stmt::Loop(inner) => {
                    while inner.rotated && self.iteration[depth] == 0 || self.holds(&inner.test) {
                        self.step()?;
                        self.block(&inner.body, depth + 1)?;
                        self.iteration[depth] += 1;
                        if self.iteration[depth] > MAX_TRIPS {
                            return Err(Unfit);
                        }
                    }
                    self.iteration[depth] = 0;
                }
                Stmt::Cycle { skip, first, second, again } => {
                    if !self.holds(skip) {
                        self.block(first, depth)?;
                    }
                    self.block(second, depth)?;
                    while self.holds(again) {
                        self.step()?;
                        self.block(first, depth)?;
                        self.block(second, depth)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn step(&mut self) -> Result<(), Unfit> {
        self.run.steps += 1;
        if self.run.steps > MAX_STEPS { Err(Unfit) } else { Ok(()) }
    }

    fn access(&mut self, access: &Access) -> Result<(), Unfit> {
        self.step()?;
        let start = self.value(&access.pointer);
        let length = match &access.action {
            Action::Load(datum) | Action::Store(datum) => {
                if start % i128::from(datum.size) != 0 {
                    access.misaligned.set(true);
                }
                i128::from(datum.size * datum.lanes)
            }
            Action::Call => CALL_SIZE,
            Action::Fill { length } => self.value(length),
            Action::Copy { source, length, overlaps } => {
                let (source, length) = (self.value(source), self.value(length));
                if (source - start).abs() < length {
                    overlaps.set(true);
                }
                self.touch(access.id, source, length, false)?;
                length
            }
        };
        let writes = !matches!(access.action, Action::Load(_));
        self.touch(access.id, start, length, writes)
    }

    /// Offsets below this fit one object, whose size is at most half the address space.
    fn object_reach(&self) -> i128 {
        1 << (self.pointer.bits - 2)
    }

    fn touch(&mut self, id: usize, start: i128, length: i128, writes: bool) -> Result<(), Unfit> {
        let reach = offset(start).abs() + length;
        if length > MAX_LENGTH || reach >= self.object_reach() {
            return Err(Unfit);
        }
        self.observed.reach = self.observed.reach.max(reach);
        if self.run.touches.len() <= id {
            self.run.touches.resize(id + 1, Vec::new());
        }
        if length > 0 {
            self.run.touches[id].push(Touch {
                start,
                end: start + length,
                writes,
                iteration: self.iteration,
                instance: self.run.steps,
            });
        }
        Ok(())
    }

    /// Evaluates both sides of `&&` and `||`, as the IR does.
    fn holds(&mut self, test: &Cond) -> bool {
        match test {
            Cond::And(left, right) => self.holds(left) & self.holds(right),
            Cond::Or(left, right) => self.holds(left) | self.holds(right),
            Cond::Compare(relation, left, right) => {
                let order = self.value(left).cmp(&self.value(right));
                match relation {
                    Relation::Lt => order.is_lt(),
                    Relation::Le => order.is_le(),
                    Relation::Gt => order.is_gt(),
                    Relation::Ge => order.is_ge(),
                    Relation::Eq => order.is_eq(),
                    Relation::Ne => order.is_ne(),
                }
            }
        }
    }

    fn value(&mut self, expr: &Expr) -> i128 {
        match expr {
            Expr::Const(_, value) => *value,
            Expr::Var(var) => self.values[var.id],
            Expr::Binary(binary) => self.binary(binary),
            Expr::Cast(ty, operand) => {
                let value = self.value(operand);
                self.fit(*ty, value)
            }
            Expr::Select(select) => {
                let (then, otherwise) = (self.value(&select.1), self.value(&select.2));
                if self.holds(&select.0) { then } else { otherwise }
            }
            Expr::Address(address) => self.address(address),
            Expr::Lookup(index) => TABLE[self.value(index) as usize].into(),
        }
    }

    fn fit(&mut self, ty: Int, value: i128) -> i128 {
        let fitted = ty.wrap(value);
        self.observed.wraps |= fitted != value && ty.bits < self.pointer.bits;
        fitted
    }

    fn binary(&mut self, binary: &Binary) -> i128 {
        let apply = |left: i128, right: i128| match binary.op {
            Op::Add => left + right,
            Op::Sub => left - right,
            // Only two huge unsigned factors overflow, and what is left is still not a `u64`.
            Op::Mul => left.wrapping_mul(right),
            Op::Div => left / right,
            Op::Rem => left % right,
            Op::Shl => left << right,
            Op::Shr => left >> right,
            Op::And => left & right,
            Op::Min => left.min(right),
            Op::Max => left.max(right),
        };
        let (left, right) = (self.value(&binary.left), self.value(&binary.right));
        if matches!(binary.op, Op::Add | Op::Sub | Op::Mul | Op::Shl) {
            for (ty, seen) in [
                (Int::signed(binary.ty.bits), &binary.signed_wrap),
                (Int::unsigned(binary.ty.bits), &binary.unsigned_wrap),
            ] {
                let exact = apply(ty.wrap(left), ty.wrap(right));
                if ty.wrap(exact) != exact {
                    seen.set(true);
                }
            }
        }
        self.fit(binary.ty, apply(left, right))
    }

    fn address(&mut self, address: &Address) -> i128 {
        let base = self.value(&address.base);
        let mut strides = [0; 3];
        let mut position = offset(base);
        match &address.shape {
            Shape::Array { size, extents } => {
                strides[extents.len()] = i128::from(*size);
                for (dimension, extent) in extents.iter().enumerate().rev() {
                    strides[dimension] = strides[dimension + 1] * self.value(extent);
                }
            }
            Shape::Field(field) => {
                strides = [RECORD_SIZE, FIELDS[*field].1.into(), 0];
                position += FIELDS[*field].0;
            }
        }
        let mut reach = position.abs();
        for (index, stride) in address.indices.iter().zip(strides) {
            let index = self.pointer.wrap(self.value(index));
            if index < 0 {
                address.negative.set(true);
            }
            position += index * stride;
            reach = reach.max(position.abs());
        }
        self.observed.reach = self.observed.reach.max(reach);
        if reach >= self.object_reach() {
            address.strays.set(true);
            self.observed.strays = true;
        }
        base - offset(base) + self.pointer.wrap(position)
    }
}
