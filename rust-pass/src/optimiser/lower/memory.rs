//! The loads and stores of one iteration. A value that it has just read or written is not read again,
//! and a store that it overwrites unseen is dropped.

use itertools::Itertools;

use super::Lowerer;
use super::addresses::Place;
use super::body::{Body, Copy};
use super::conflicts::Conflict;
use super::storage::Home;
use crate::math::Var;
use crate::model::{Number, Operation};
use crate::optimiser::kernel::{Access, AccessId, Address, Array, Flags, Names, Origin, Type};
use crate::optimiser::loops::{Op, Reg, Shape, Step, Store, Variable};
use crate::optimiser::schedule::Entry;
use crate::symbolic::atoms::Kind;

/// Shuffles are cheapest within parts of a vector of this size.
pub const PART_BYTES: u32 = 16;

/// Beyond this, accesses share a pointer that moves, and each adds its fixed part last. That takes less stack.
const MANY_ACCESSES: usize = 40;

/// What a place holds.
#[derive(Clone)]
pub struct Known {
    place: Place,
    access: AccessId,
    value: Reg,
    /// The steps that stored it, if nothing may have read that since.
    stores: Vec<usize>,
}

/// A vector may start where the source makes no access.
fn alignment(access: &Access, shape: Shape) -> u32 {
    if shape.lanes == 1 { access.alignment } else { access.alignment.min(shape.ty.bytes()) }
}

impl Lowerer<'_> {
    /// Whether an access is to a scalar that lives within one copy, or one lane, of an iteration.
    pub fn is_private(&self, id: AccessId) -> bool {
        matches!(
            self.storage.homes.get(&self.kernel.accesses[id].array),
            Some(Home::Register { is_private: true })
        )
    }

    /// The variable that stands for an access, if it is in no memory here.
    pub fn variable(&mut self, body: &Body, entry: &Entry, id: AccessId) -> Option<Variable> {
        let array = self.kernel.accesses[id].array;
        let place = if body.promoted.is_empty() { None } else { self.place(entry, id, &body.copy) };
        place.and_then(|own| body.promoted.get(&own).copied()).or_else(|| {
            match self.storage.homes.get(&array)? {
                &Home::Register { is_private } => {
                    Some(self.register(array, if is_private { body.width() } else { 1 }))
                }
                Home::Buffer { .. } => None,
            }
        })
    }

    /// How to join the lanes, if an access is to what the statement folds all of them into.
    pub fn folding(&self, body: &Body, entry: &Entry, id: AccessId) -> Option<Operation> {
        let statement = &self.kernel.statements[entry.statement];
        let is_folded = body.lanes.is_some()
            && statement.folds([id; 2])
            && !self.checker.moves_with_lanes(entry);
        statement.reduction.filter(|_| is_folded).map(|own| own.operation)
    }

    /// Partial results that join to this value.
    pub fn spread(&mut self, value: Reg, operation: Operation, lanes: u32) -> Reg {
        let code = &mut self.out.code;
        let shape = Shape { lanes, ..code.shape(value) };
        let float = |own: f64| {
            if shape.ty == Type::Number(Number::Float) {
                (own as f32).to_bits().into()
            } else {
                own.to_bits()
            }
        };
        let neutral = match operation {
            Operation::Add | Operation::Xor => 0,
            Operation::Mul => 1,
            Operation::FloatAdd => float(-0.0),
            Operation::FloatMul => float(1.0),
            _ => return code.widen(value, lanes),
        };
        let rest = code.constant(shape, neutral);
        code.pure(Op::Insert(0), shape, &[rest, value], None)
    }

    pub fn read(
        &mut self,
        body: &mut Body,
        entry: &Entry,
        id: AccessId,
        ty: Type,
        guard: Option<Reg>,
    ) -> Reg {
        let value = match self.variable(body, entry, id) {
            Some(variable) => self.out.code.get(variable),
            None => self.load(body, entry, id, ty, guard),
        };
        match self.folding(body, entry, id).filter(|_| self.out.code.shape(value).lanes == 1) {
            Some(operation) => self.spread(value, operation, body.width()),
            None => value,
        }
    }

    pub fn write(
        &mut self,
        body: &mut Body,
        entry: &Entry,
        id: AccessId,
        mut value: Reg,
        mut mask: Option<Reg>,
    ) {
        let (variable, ty) = (self.variable(body, entry, id), self.out.code.shape(value).ty);
        let folding = self.folding(body, entry, id);
        if let Some(mask) = mask.take_if(|_| variable.is_some() || folding.is_some()) {
            let (old, code) = (self.read(body, entry, id, ty, None), &mut self.out.code);
            let lanes =
                [mask, value, old].iter().map(|&own| code.shape(own).lanes).max().unwrap_or(1);
            let [mask, new, old] = [mask, value, old].map(|own| code.widen(own, lanes));
            value = code.select(mask, new, old);
        }
        let (code, width) = (&mut self.out.code, body.width());
        let lanes = variable.map_or(1, |own| code.code.variables[own].lanes);
        if let Some(operation) = folding.filter(|_| lanes == 1) {
            let all = code.widen(value, width);
            value = code.pure(Op::Reduce(operation), Shape::scalar(ty), &[all], None);
        }
        match variable {
            Some(variable) => {
                let value =
                    if lanes == 1 { code.lane(value, width - 1) } else { code.widen(value, lanes) };
                code.push(Step::Set(variable, value));
            }
            None => self.store(body, entry, id, value, mask),
        }
    }

    pub fn address(
        &mut self,
        body: &mut Body,
        entry: &Entry,
        id: AccessId,
        copy: &Copy,
        lane: u32,
    ) -> Reg {
        let (kernel, access) = (self.kernel, &self.kernel.accesses[id]);
        let data = match &access.address {
            Address::Offset(data) => data,
            &Address::Computed(node) => return self.value(body, entry, node),
            Address::Hidden => unreachable!("a call finds its own addresses"),
        };
        let data = data.iter().map(|&(var, node)| {
            let value = self.value(body, entry, node);
            (var, self.out.code.lane(value, lane))
        });
        let (data, line) = (data.collect_vec(), self.line(entry, id));
        let start = match (&kernel.arrays[access.array], self.storage.homes.get(&access.array)) {
            (_, Some(&Home::Buffer { start, .. })) => start,
            (&Array::Strided { pointer, .. }, _)
                if let Kind::Value { id, .. } = self.checker.atoms[pointer].kind =>
            {
                self.out.input(Names { kernel, atoms: self.checker.atoms }, id, Type::Address)
            }
            _ => unreachable!("only those have offsets"),
        };
        let (mut terms, code) = (self.terms(entry, &line, copy, &data), &mut self.out.code);
        let is_last =
            |own: &mut Reg| kernel.accesses.len() > MANY_ACCESSES && code.depth(*own) == 0;
        let last = terms.extract_if(.., is_last).collect();
        let shared = code.offset(start, terms);
        code.offset(shared, last)
    }

    fn lane_address(&mut self, body: &mut Body, entry: &Entry, id: AccessId, lane: u32) -> Reg {
        self.address(body, entry, id, &body.in_lane(lane), lane)
    }

    /// By how many elements an access moves from one lane to the next, if a vector can take them so.
    fn lane_step(&mut self, body: &Body, entry: &Entry, id: AccessId, ty: Type) -> Option<i128> {
        let Some((var, _)) = body.lanes else { return Some(0) };
        let (bytes, size) = (self.line(entry, id).step(var)?, i128::from(ty.bytes()));
        (bytes == 0 || ty.is_dense() && bytes % size == 0).then(|| bytes / size)
    }

    fn may_meet(&self, body: &Body, known: &Known, id: AccessId, place: Option<&Place>) -> bool {
        let is_near = |place: &Place| {
            let gap = (&place.start - &known.place.start)
                .as_constant()
                .filter(|_| place.path == known.place.path);
            let step =
                body.lanes.and_then(|own| place.path.slopes.iter().find(|slope| slope.0 == own.0));
            let sizes = [id, known.access]
                .map(|own| self.kernel.accesses[own].size.as_constant().unwrap_or(i128::MAX >> 8));
            let span = step
                .map_or(Some(0), |own| own.1.as_constant())
                .map(|own| own.abs() * i128::from(body.width() - 1));
            let is_straight = place.path.curve.is_none() || body.lanes.is_none();
            gap.zip(span)
                .is_none_or(|(gap, span)| !is_straight || gap.abs() < span + sizes[0].max(sizes[1]))
        };
        match (body.conflicts.between(id, known.access), place) {
            _ if place == Some(&known.place) => true,
            (None, _) | (Some(Conflict::SamePlace), Some(_)) => false,
            (_, place) => place.is_none_or(is_near),
        }
    }

    /// Something is about to read memory.
    pub fn expose(&self, body: &mut Body, id: AccessId, place: Option<&Place>) {
        for at in 0..body.memory.len() {
            if !body.memory[at].stores.is_empty()
                && self.may_meet(body, &body.memory[at], id, place)
            {
                body.memory[at].stores.clear();
            }
        }
    }

    pub fn load(
        &mut self,
        body: &mut Body,
        entry: &Entry,
        id: AccessId,
        ty: Type,
        guard: Option<Reg>,
    ) -> Reg {
        let place = self.place(entry, id, &body.copy);
        let code = &self.out.code;
        let is_it = |own: &&Known| {
            Some(&own.place) == place.as_ref()
                && code.is_visible(own.value)
                && code.shape(own.value).ty == ty
        };
        if let Some(known) = body.memory.iter().find(is_it) {
            return known.value;
        }
        self.expose(body, id, place.as_ref());
        let (access, lanes) = (&self.kernel.accesses[id], body.width());
        let origin = access
            .value
            .filter(|_| !self.kernel.is_scalar(id))
            .map(|value| Origin { value, flags: Flags::None });
        let fetch = |this: &mut Self, shape, operands: &[Reg]| {
            this.out.code.ordered(
                Op::Load { alignment: alignment(access, shape) },
                shape,
                operands,
                origin,
            )
        };
        let (step, vector) = (self.lane_step(body, entry, id, ty), Shape { ty, lanes });
        let is_masked = guard.is_some_and(|own| self.out.code.shape(own).lanes > 1);
        let value = match (step, guard) {
            (Some(0), Some(guard)) => {
                let any = if is_masked {
                    self.out.code.pure(Op::Reduce(Operation::Or), Shape::BOOL, &[guard], None)
                } else {
                    guard
                };
                let address = self.lane_address(body, entry, id, 0);
                self.only_if(any, Shape::scalar(ty), |this| {
                    fetch(this, Shape::scalar(ty), &[address])
                })
            }
            (Some(step @ (0 | 1)), _) => {
                let address = self.lane_address(body, entry, id, 0);
                let shape = if step == 0 { Shape::scalar(ty) } else { vector };
                match guard {
                    Some(mask) if is_masked => fetch(self, shape, &[address, mask]),
                    Some(test) => self.only_if(test, shape, |this| fetch(this, shape, &[address])),
                    None => fetch(self, shape, &[address]),
                }
            }
            (Some(-1), None) => {
                let address = self.lane_address(body, entry, id, lanes - 1);
                let backwards = fetch(self, vector, &[address]);
                self.out.code.shuffle([backwards; 2], (0..lanes).rev())
            }
            // The second half ends on the last lane's element, so nothing past that is read.
            (Some(2), None) => {
                let (first, further) = (
                    self.lane_address(body, entry, id, 0),
                    self.out.code.number(((lanes - 1) * ty.bytes()).into()),
                );
                let second = self.out.code.offset(first, vec![further]);
                let halves = [first, second].map(|address| fetch(self, vector, &[address]));
                self.out
                    .code
                    .shuffle(halves, (0..lanes).map(|lane| 2 * lane + u32::from(2 * lane >= lanes)))
            }
            (_, None) if let Some(value) = self.transposed(body, entry, id, ty, &fetch) => {
                return value;
            }
            _ => {
                let addresses =
                    (0..lanes).map(|lane| self.lane_address(body, entry, id, lane)).collect_vec();
                self.lane_by_lane(vector, guard, |this, lane| {
                    fetch(this, Shape::scalar(ty), &[addresses[lane as usize]])
                })
            }
        };
        let place = place.filter(|_| guard.is_none());
        body.memory.extend(place.map(|place| Known {
            place,
            access: id,
            value,
            stores: Vec::new(),
        }));
        value
    }

    /// Where each lane has a row, and the copies walk along the rows, it loads a piece of each row and
    /// transposes those. That gives the vectors of several copies.
    fn transposed(
        &mut self,
        body: &mut Body,
        entry: &Entry,
        id: AccessId,
        ty: Type,
        fetch: &impl Fn(&mut Self, Shape, &[Reg]) -> Reg,
    ) -> Option<Reg> {
        let (line, lanes, side) = (self.line(entry, id), body.width(), PART_BYTES / ty.bytes());
        let walks = |own: &&(Var, i64)| {
            line.step(own.0) == Some(ty.bytes().into()) && own.1 % i64::from(side) == 0
        };
        let along = body.unrolled.iter().find(walks)?.0;
        let at = body.copy.iter().position(|own| own.0 == along)?;
        // A guard that holds for this copy may not hold for the others.
        self.place(entry, id, &body.copy).filter(|_| body.holding.is_empty())?;
        (ty.is_dense() && lanes % side == 0 && body.conflicts.of(id).next().is_none())
            .then_some(())?;
        let (own, mut copy) = (body.copy[at].1 % i64::from(side), body.copy.clone());
        copy[at].1 -= own;
        let mut vectors = Vec::new();
        for row in 0..side {
            let parts = (row..lanes).step_by(side as usize).map(|lane| {
                let own = copy
                    .iter()
                    .copied()
                    .chain(body.lanes.map(|own| (own.0, lane.into())))
                    .collect();
                let address = self.address(body, entry, id, &own, lane);
                fetch(self, Shape { ty, lanes: side }, &[address])
            });
            let parts = parts.collect_vec();
            vectors.push(self.out.code.concatenate(&parts));
        }
        // Each round interleaves the first half of the vectors with the second, within each part.
        for _ in 0..side.ilog2() {
            let (low, high) = vectors.split_at(side as usize / 2);
            let rounds =
                low.iter().zip(high).cartesian_product([0, side / 2]).map(|((&a, &b), half)| {
                    let picks = (0..lanes)
                        .map(|lane| lane / side * side + half + lane % side / 2 + lane % 2 * lanes);
                    self.out.code.shuffle([a, b], picks)
                });
            vectors = rounds.collect();
        }
        for &value in &vectors {
            let place = self.place(entry, id, &copy)?;
            body.memory.push(Known { place, access: id, value, stores: Vec::new() });
            copy[at].1 += 1;
        }
        Some(vectors[own as usize])
    }

    pub fn store(
        &mut self,
        body: &mut Body,
        entry: &Entry,
        id: AccessId,
        value: Reg,
        mask: Option<Reg>,
    ) {
        let (access, place) = (&self.kernel.accesses[id], self.place(entry, id, &body.copy));
        let (lanes, ty) = (body.width(), self.out.code.shape(value).ty);
        let (step, origin) = (
            self.lane_step(body, entry, id, ty),
            access.value.filter(|_| !self.kernel.is_scalar(id)),
        );
        let put = |this: &mut Self, address, value, mask| {
            let alignment = alignment(access, this.out.code.shape(value));
            this.out.code.push(Step::Store(Store { address, value, mask, alignment, origin }))
        };
        let is_scalar = step == Some(0) && self.out.code.shape(value).lanes == 1 && mask.is_none();
        let value = if is_scalar { value } else { self.out.code.widen(value, lanes) };
        let stores = match (step, mask) {
            _ if is_scalar || step == Some(1) => {
                let address = self.lane_address(body, entry, id, 0);
                vec![put(self, address, value, mask)]
            }
            (Some(-1), None) => {
                let address = self.lane_address(body, entry, id, lanes - 1);
                let backwards = self.out.code.shuffle([value; 2], (0..lanes).rev());
                vec![put(self, address, backwards, None)]
            }
            _ => {
                let addresses =
                    (0..lanes).map(|lane| self.lane_address(body, entry, id, lane)).collect_vec();
                let each = (0..).zip(addresses).map(|(lane, address)| {
                    let (own, test) = (
                        self.out.code.lane(value, lane),
                        mask.map(|own| self.out.code.lane(own, lane)),
                    );
                    test.inspect(|_| self.out.code.open(false));
                    let store = put(self, address, own, None);
                    test.inspect(|&test| self.out.code.close_if(test));
                    store
                });
                each.collect()
            }
        };
        // Lanes that may share an address leave only the last one's value there.
        let are_apart = stores.len() == 1
            || step
                .map_or(body.conflicts.between(id, id) != Some(Conflict::Anywhere), |own| own != 0);
        let is_whole = mask.is_none() && self.out.code.scope() == body.scope && are_apart;
        for known in std::mem::take(&mut body.memory) {
            let is_overwritten = is_whole
                && Some(&known.place) == place.as_ref()
                && self.out.code.shape(known.value) == self.out.code.shape(value);
            if is_overwritten {
                known.stores.into_iter().for_each(|earlier| self.out.code.cancel(earlier));
            } else if !self.may_meet(body, &known, id, place.as_ref()) {
                body.memory.push(known);
            }
        }
        body.memory.extend(place.filter(|_| is_whole).map(|place| Known {
            place,
            access: id,
            value,
            stores,
        }));
    }
}
