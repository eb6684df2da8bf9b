//! Turns the instructions that a statement needs into nodes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::footprints::Footprints;
use super::inputs::{Inputs, Setting, type_of};
use super::region::Region;
use super::rounding::{Contraction, Rounding};
use crate::math::{Linear, Term};
use crate::model::{self, BlockId, Form, Function, LoopId, Operation, Operator, ValueId};
use crate::optimiser::kernel::{
    Access, Array, ArrayId, Flags, Kernel, Node, NodeId, Op, Origin, Position, Type,
};
use crate::optimiser::obstacle::Obstacle;
use crate::symbolic::Reading;
use crate::symbolic::atoms::Kind;

/// The longest chain of nodes. All stages follow chains by recursion.
const MOST_DEPTH: usize = 600;

pub type Built = Result<NodeId, Obstacle>;

pub struct Graph<'g, 'a, 'f> {
    pub inputs: &'g mut Inputs<'a, 'f>,
    pub function: &'f Function,
    pub region: &'a Region,
    pub footprints: &'g Footprints,
    rounding: &'g Rounding,
    pub kernel: Kernel,
    pub of_phi: FxHashMap<ValueId, ArrayId>,
    pub savings: FxHashMap<ValueId, ArrayId>,
    pub array_of: FxHashMap<model::AccessId, ArrayId>,
    /// The steps of reductions.
    pub reordered: FxHashSet<ValueId>,
    /// Whether control gets from the second block to the first.
    pub paths: FxHashMap<(BlockId, Option<BlockId>), Option<NodeId>>,
    /// Each value as it is, and as it is after one of its loops has ended.
    known: FxHashMap<(ValueId, Option<LoopId>), NodeId>,
    positions: FxHashMap<ValueId, Position>,
    effects: FxHashMap<ValueId, model::EffectId>,
    heights: Vec<usize>,
    depth: usize,
}

/// The step of a block's instruction. A read of what it has just saved is one later.
pub fn step_of(index: usize) -> usize {
    2 * index + 1
}

impl<'g, 'a, 'f> Graph<'g, 'a, 'f> {
    pub fn new(
        inputs: &'g mut Inputs<'a, 'f>,
        footprints: &'g Footprints,
        rounding: &'g Rounding,
    ) -> Self {
        let (function, region) = (inputs.space.analysis.function, inputs.space.region);
        let positions = region.blocks.iter().flat_map(|&block| {
            let own = function.blocks[block].instructions.iter().enumerate();
            own.map(move |(index, &id)| (id, (region.rank(block), step_of(index))))
        });
        let effects = region.blocks.iter().flat_map(|&block| function.effects_in(block));
        Self {
            inputs,
            function,
            region,
            footprints,
            rounding,
            kernel: Kernel::default(),
            of_phi: FxHashMap::default(),
            savings: FxHashMap::default(),
            array_of: FxHashMap::default(),
            reordered: FxHashSet::default(),
            paths: FxHashMap::default(),
            known: FxHashMap::default(),
            positions: positions.collect(),
            effects: effects
                .filter_map(|id| Some((function.effects[id].instruction?, id)))
                .collect(),
            heights: Vec::new(),
            depth: 0,
        }
    }

    /// As they were before the model was changed.
    pub fn operands(&self, id: ValueId) -> &'a [ValueId]
    where
        'f: 'a,
    {
        let invariant = self.inputs.invariants.get(&id);
        invariant.map_or(&self.function.values[id].operands, |own| &own.operands)
    }

    pub fn source_accesses(&self, id: ValueId) -> impl Iterator<Item = model::AccessId> + use<'f> {
        let function = self.function;
        self.effects.get(&id).copied().into_iter().flat_map(|own| function.effects[own].accesses())
    }

    pub fn position(&self, id: ValueId) -> Position {
        self.positions[&id]
    }

    pub fn type_of(&self, id: ValueId) -> Type {
        type_of(self.inputs.space.analysis.host, id)
    }

    pub fn add(&mut self, node: Node) -> Built {
        let id = self.kernel.nodes.push(node);
        let below = self.kernel.inputs_of(id).into_iter().map(|own| self.heights[own.index()]);
        let height = 1 + below.max().unwrap_or(0);
        self.heights.push(height);
        if height > MOST_DEPTH { Err(Obstacle::TooLarge) } else { Ok(id) }
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Built {
        self.add(Node::new(Op::Constant(bits), ty, &[]))
    }

    pub fn apply(&mut self, operation: Operation, ty: Type, operands: &[NodeId]) -> Built {
        self.add(Node::new(Op::Apply(operation), ty, operands))
    }

    /// A value as `user` sees it, from the counters: an integer, with the pointer that it is added to.
    pub fn closed_form(&mut self, id: ValueId, user: BlockId) -> Option<(Linear, Option<ValueId>)> {
        let (loops, space) =
            (self.region.loops_around(self.function, user), &mut self.inputs.space);
        let number = space.analysis.symbols().number(id, Reading::Modular, user)?;
        let (mut number, mut base) = (space.unwrapped(&number, &loops).unwrap_or(number), None);
        if let model::Type::Pointer(_) = self.function.values[id].ty {
            let &[Term(pointer, 1)] = space.atoms().pointer_part(&number).terms() else {
                return None;
            };
            let Kind::Value { id, .. } = space.atoms()[pointer].kind else { return None };
            (!space.varies(pointer)).then_some(())?;
            self.inputs.make_available(id)?;
            number.add_term(pointer, -1);
            base = Some(id);
        }
        self.inputs.admit(&number, Setting::Wrapping(&loops, &[]))?;
        Some((number, base))
    }

    fn closed(&mut self, id: ValueId, (number, base): (Linear, Option<ValueId>)) -> Built {
        let ty = self.type_of(id);
        let Some(base) = base else { return self.add(Node::new(Op::Index(number), ty, &[])) };
        let offset = self.add(Node::new(Op::Index(number), Type::INDEX, &[]))?;
        self.add(Node::new(Op::Pointer(base), ty, &[offset]))
    }

    /// A value as the instructions of a block see it.
    pub fn value(&mut self, id: ValueId, user: BlockId) -> Built {
        let home = self.inputs.home(id).filter(|_| !self.inputs.is_hoisted(id));
        let around = home.map(|home| self.region.loops_around(self.function, home));
        let ended = around.into_iter().flatten().find(|&own| !self.function.contains(own, user));
        if let Some(&known) = self.known.get(&(id, ended)) {
            return Ok(known);
        }
        self.depth += 1;
        let node = match (home, ended) {
            _ if self.depth > MOST_DEPTH => Err(Obstacle::TooLarge),
            (None, _) => match (&self.function.values[id].op, self.type_of(id)) {
                (&model::Op::Constant(number), ty @ Type::Number(_)) => {
                    self.constant(ty, number as u64)
                }
                (_, ty) => self.add(Node::new(Op::Input(id), ty, &[])),
            },
            (_, Some(ended)) => self.after_loop(id, ended),
            (Some(home), None) => match self.savings.get(&id) {
                Some(&scalar) => {
                    let (rank, step) = self.position(id);
                    self.read(scalar, home, (rank, step + 1), None)
                }
                None => self.instruction(id, home),
            },
        }?;
        self.depth -= 1;
        self.known.insert((id, ended), node);
        Ok(node)
    }

    fn read(
        &mut self,
        scalar: ArrayId,
        block: BlockId,
        at: Position,
        value: Option<ValueId>,
    ) -> Built {
        let Array::Scalar { ty, .. } = self.kernel.arrays[scalar] else { unreachable!() };
        let read = Access::new(scalar, ty, self.region.loops_around(self.function, block), at);
        let access = self.kernel.accesses.push(Access { value, ..read });
        self.add(Node::new(Op::Load(access), ty, &[]))
    }

    /// What a value of a loop's last iteration is once the loop has ended.
    fn after_loop(&mut self, id: ValueId, ended: LoopId) -> Built {
        let (function, shape) = (self.function, self.region.loops[&ended]);
        let ends_as = |phi: ValueId| match shape.tests_first {
            true => phi == id,
            false => function.incoming(phi).any(|way| way == (shape.latch, id)),
        };
        let header = &function.blocks[function.loops[ended].header];
        let mut phis = header.instructions.iter().filter(|&&phi| ends_as(phi));
        if let Some(&scalar) = phis.find_map(|phi| self.of_phi.get(phi)) {
            self.read(scalar, shape.exit, (self.region.rank(shape.exit), 0), None)
        } else if self.inputs.invariants.contains_key(&id) {
            self.inputs.make_available(id).ok_or(Obstacle::Outlives(ended))?;
            self.add(Node::new(Op::Input(id), self.type_of(id), &[]))
        } else {
            let form = self.closed_form(id, shape.exit).ok_or(Obstacle::Outlives(ended))?;
            self.closed(id, form)
        }
    }

    /// Computes a value afresh.
    pub fn instruction(&mut self, id: ValueId, block: BlockId) -> Built {
        let (value, ty) = (&self.function.values[id], self.type_of(id));
        let is_invariant = self.inputs.invariants.contains_key(&id);
        let flags = if self.reordered.contains(&id) { Flags::WithoutPromises } else { Flags::All };
        let origin = Some(Origin { value: id, flags });
        let details = self.inputs.space.analysis.host.details(id);
        let node = match value.op {
            model::Op::Phi(_) if let Some(&scalar) = self.of_phi.get(&id) => {
                return self.read(scalar, block, (self.region.rank(block), 0), Some(id));
            }
            model::Op::Phi(_) if self.function.headed_by(block).is_some() => {
                let form = self.closed_form(id, block).expect("other phis of headers are scalars");
                return self.closed(id, form);
            }
            model::Op::Phi(_) => return self.merge(id, block),
            _ if is_invariant
                && self.effects.contains_key(&id)
                && self.inputs.make_available(id).is_some() =>
            {
                Node::new(Op::Input(id), ty, &[])
            }
            _ if let Some(&contraction) = self.rounding.sums.get(&id) => {
                return self.multiply_add(id, block, contraction);
            }
            // Nothing in the region writes what an invariant load reads, so it needs no access.
            model::Op::Load(access) if !is_invariant => {
                let op = Op::Load(self.access(access, id, block)?);
                Node { guard: self.guard(block)?, origin, ..Node::new(op, ty, &[]) }
            }
            _ if let Some(operation) = details.operation => {
                let operands = self.operands(id).iter().filter(|&&own| {
                    // An intrinsic that the model does not know lists its callee, and `abs` has a flag.
                    matches!(type_of(self.inputs.space.analysis.host, own), Type::Number(_))
                });
                let count = if operation == Operation::Abs { 1 } else { usize::MAX };
                let operands: Vec<_> = operands.take(count).copied().collect();
                let mut operands = self.values(&operands, block)?;
                if operation.may_trap()
                    && let Some(guard) = self.guard(block)?
                {
                    operands[1] = self.harmless_divisor(operands[1], guard)?;
                }
                Node { origin, ..Node::new(Op::Apply(operation), ty, &operands) }
            }
            _ => {
                let is_inside = |own: &ValueId| self.inputs.home(*own).is_some();
                let replaces: Vec<_> =
                    self.operands(id).iter().copied().filter(is_inside).collect();
                let operands = self.values(&replaces, block)?;
                let accesses = self.source_accesses(id).filter(|_| !is_invariant);
                let accesses =
                    accesses.map(|own| self.access(own, id, block)).collect::<Result<_, _>>()?;
                let may_trap = matches!(details.form, Form::Call(_))
                    || self.effects.contains_key(&id)
                    || matches!(value.op, model::Op::Arithmetic(own, _) if own.divides());
                let guard = if may_trap { self.guard(block)? } else { None };
                let op = Op::Foreign { replaces, accesses, may_trap };
                Node { guard, origin, ..Node::new(op, ty, &operands) }
            }
        };
        self.add(node)
    }

    fn values(&mut self, ids: &[ValueId], user: BlockId) -> Result<Vec<NodeId>, Obstacle> {
        ids.iter().map(|&id| self.value(id, user)).collect()
    }

    /// It is 1 where the original does not divide, so the division needs no guard.
    fn harmless_divisor(&mut self, divisor: NodeId, guard: NodeId) -> Built {
        let Node { ref op, ty, .. } = self.kernel.nodes[divisor];
        if matches!(*op, Op::Constant(bits) if bits as i64 > 0) {
            return Ok(divisor);
        }
        let one = self.constant(ty, 1)?;
        self.apply(Operation::Select, ty, &[guard, divisor, one])
    }

    /// A sum, written so that LLVM has no say in how often it is rounded.
    fn multiply_add(&mut self, sum: ValueId, block: BlockId, contraction: Contraction) -> Built {
        let (function, ty, terms) = (self.function, self.type_of(sum), self.operands(sum));
        let subtracts =
            matches!(self.function.values[sum].op, model::Op::Arithmetic(Operator::FloatSub, _));
        let mut signed = |side: usize, id: ValueId| {
            let node = self.value(id, block)?;
            if side == 1 && subtracts {
                self.apply(Operation::Negate, ty, &[node])
            } else {
                Ok(node)
            }
        };
        let operands = match contraction {
            Contraction::Fused { product: side } => {
                let factors = &function.values[terms[side]].operands;
                [
                    signed(side, factors[0])?,
                    signed(0, factors[1])?,
                    signed(1 - side, terms[1 - side])?,
                ]
            }
            // Multiplying by one is exact, and leaves no addition that could be fused.
            Contraction::Apart => {
                let [first, second] = [signed(0, terms[0])?, signed(1, terms[1])?];
                [first, self.add(Node::new(Op::HiddenOne, ty, &[]))?, second]
            }
            Contraction::AsWritten => {
                [signed(0, terms[0])?, signed(0, terms[1])?, signed(0, terms[2])?]
            }
        };
        let name = if self.rounding.with_fma.contains(&sum) { "fma" } else { "fmuladd" };
        let node = Node::new(Op::Apply(Operation::Intrinsic(name)), ty, &operands);
        self.add(Node { origin: Some(Origin { value: sum, flags: Flags::None }), ..node })
    }
}
