//! Statements and their conditions.

use super::{Generator, pick};
use crate::differential::kernel::{
    Action, Affine, Comparison, Condition, Node, Parameter, Place, Statement, Style, Subscript,
    Update, Value, Variable,
};

impl Generator {
    pub(super) fn assignment(&mut self) -> Node {
        use Update::*;
        let style = self.kernel.style;
        if self.one_in(if style == Style::Regular { 5 } else { 14 }) && !self.stays_plain() {
            return self.reduction();
        }
        let (array, update) = match style {
            Style::Retyped => (0, Set),
            Style::Algebra | Style::Ring => {
                (0, self.update(&[Add, Add, Add, Subtract, Set, Blend]))
            }
            _ => (pick(&mut self.rng, &[0, 0, 0, 1]), self.update(&[Set, Set, Add, Blend])),
        };
        let target = self.element(array);
        let may_fill = matches!(style, Style::Regular | Style::Mixed) && self.audience.is_c();
        if may_fill && self.unread.is_empty() && self.one_in(40) {
            self.kernel.is_affine = false;
            return self.guarded(Action::Fill(target));
        }
        let value = self.value();
        if self.turns_irregular(6) {
            let divisor = if self.rng.bool() {
                Subscript::Affine(Affine::parameter(Parameter::Size(1)))
            } else {
                Subscript::Loaded(self.any_counter())
            };
            let action = Action::Assign(target, update, value + Value::Reciprocal(divisor.clone()));
            return self.statement(Some(Condition::NonZero(divisor)), action);
        }
        self.guarded(Action::Assign(target, update, value))
    }

    /// LLVM takes each of these for a reduction, but only some may be reordered.
    fn reduction(&mut self) -> Node {
        use Update::*;
        let target = self.returned();
        if self.unread.is_empty() && self.one_in(4) {
            let array = self.readable_array();
            let guard = Some(Condition::RareData(self.element(array)));
            let action =
                Action::Assign(target, pick(&mut self.rng, &[Set, Set, Add]), self.counter());
            return self.statement(guard, action);
        }
        let update = self.update(&[Add, Add, Add, Blend, Blend, Set, Maximum, Xor, Multiply]);
        let value = self.value();
        self.guarded(Action::Assign(target, update, value))
    }

    /// One of these, or a sum if the kernel cannot have it.
    pub(super) fn update(&mut self, choices: &[Update]) -> Update {
        let is_floating = self.kernel.element.is_floating();
        match pick(&mut self.rng, choices) {
            Update::Xor | Update::Multiply if is_floating => Update::Add,
            Update::Blend if is_floating && self.kernel.is_exact() => Update::Add,
            update => update,
        }
    }

    pub(super) fn temporary(&mut self) -> Node {
        let value = self.value();
        let (scalar, declaration) = self.declaration(value);
        self.unread.push(scalar);
        declaration
    }

    pub(super) fn declaration(&mut self, value: Value) -> (Place, Node) {
        let scalar = Place::Private { id: self.next_id, depth: self.scope.len() };
        (scalar.clone(), self.statement(None, Action::Assign(scalar, Update::Declare, value)))
    }

    /// Now and then, a `break` or a `continue`.
    pub(super) fn jump(&mut self) -> Option<Node> {
        // In a `while`, `continue` would skip the step.
        let may_continue = self.scope.last().is_some_and(|header| !header.is_while);
        let action = if self.turns_irregular(6) {
            Action::Break
        } else if may_continue && self.one_in(14) && !self.stays_plain() {
            Action::Continue
        } else {
            return None;
        };
        let guard = Some(self.condition());
        Some(self.statement(guard, action))
    }

    pub(super) fn guarded(&mut self, action: Action) -> Node {
        let guard = self.one_in(9).then(|| self.condition());
        self.statement(guard, action)
    }

    pub(super) fn statement(&mut self, guard: Option<Condition>, action: Action) -> Node {
        self.next_id += 1;
        Node::Statement(Statement { id: self.next_id, guard, action })
    }

    fn condition(&mut self) -> Condition {
        if self.rng.bool() {
            return self.comparison();
        }
        let array = self.readable_array();
        Condition::Data(self.element(array))
    }

    pub(super) fn comparison(&mut self) -> Condition {
        use Comparison::*;
        let level = self.rng.usize(..self.scope.len());
        let size = Affine::parameter(Parameter::Size(0));
        let right = match self.rng.u8(..9) {
            0..4 if level > 0 => Affine::of(Variable::Counter(self.rng.usize(..level))),
            4 | 5 => return Condition::Compare(self.sum_with(level), Less, size),
            6 => return Condition::Compare(size, AtLeast, Affine::constant(4)),
            _ => Affine::constant(self.rng.i64(3..=5)),
        };
        let comparison = pick(&mut self.rng, &[Less, AtLeast, Equal, NotEqual]);
        Condition::Compare(Affine::of(Variable::Counter(level)), comparison, right)
    }

    /// Whether to write something that is not affine here.
    pub(super) fn turns_irregular(&mut self, chances: u8) -> bool {
        let turns = self.may_be_irregular && self.one_in(chances);
        self.kernel.is_affine &= !turns;
        turns
    }
}
