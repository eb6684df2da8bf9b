//! Writes an address as the author would: `grid[r-1][c]`, `node->next`, `*sum`.

use itertools::Itertools;

use super::Writer;
use crate::math::{Linear, Term};
use crate::model::{AccessId, Layout, Member, Op, Size, TypeId, ValueId};
use crate::symbolic::atoms::Kind;

/// A chain of loaded pointers is followed no further.
const MOST_NESTING: u32 = 3;

/// An object, or a pointer to objects.
#[derive(Clone)]
struct Place {
    text: String,
    ty: Option<TypeId>,
    /// The text names a pointer that has yet to be followed.
    is_pointer: bool,
}

impl Place {
    fn member(&mut self, name: &str) {
        // Members with reserved names belong to the library: 'v[i]' says more than 'v._M_impl._M_start[i]'.
        let is_reserved = name.starts_with("__") || name.starts_with("_M");
        if !name.is_empty() && !is_reserved {
            self.text = format!("{}{}{name}", self.text, if self.is_pointer { "->" } else { "." });
            self.is_pointer = false;
        }
    }

    fn index(&mut self, subscript: &str) {
        self.text = if self.text.starts_with('*') {
            format!("({})[{subscript}]", self.text)
        } else {
            format!("{}[{subscript}]", self.text)
        };
        self.is_pointer = false;
    }

    fn into_object(self) -> Self {
        Self {
            text: if self.is_pointer { format!("*{}", self.text) } else { self.text },
            is_pointer: false,
            ..self
        }
    }
}

impl Writer<'_, '_> {
    fn best_address(&mut self, access: AccessId) -> Option<Linear> {
        let settled =
            self.judge.analysis.footprint(access).ok().map(|footprint| footprint.address.clone());
        settled.or_else(|| Some(self.judge.analysis.address(access)?.expression.clone()))
    }

    pub(super) fn access(&mut self, access: AccessId) -> String {
        self.place_of(access).text
    }

    pub(super) fn access_at(&mut self, access: AccessId, address: Option<&Linear>) -> String {
        self.place(access, address).text
    }

    fn place_of(&mut self, access: AccessId) -> Place {
        let address = self.best_address(access);
        self.place(access, address.as_ref())
    }

    /// The pointer or array that an access goes through.
    pub(super) fn array(&mut self, access: AccessId) -> String {
        self.member_of_array(access, None)
    }

    pub(super) fn member_of_array(&mut self, access: AccessId, member: Option<&str>) -> String {
        let address = self.judge.analysis.address(access).map(|address| address.expression.clone());
        let (base, _) = self.split(access, address.as_ref());
        let mut place = self.base(base);
        place.member(member.unwrap_or_default());
        place.text
    }

    /// The size of one element that an access touches.
    pub(super) fn element_size(&self, access: AccessId) -> i128 {
        let access = &self.judge.analysis.function.accesses[access];
        if let Size::Bytes(bytes) = access.size {
            (bytes / u64::from(access.lanes)).max(1).into()
        } else {
            1
        }
    }

    fn split(&mut self, access: AccessId, address: Option<&Linear>) -> (ValueId, Option<Linear>) {
        let atoms = self.atoms();
        if let Some(address) = address
            && let &[Term(base, 1)] = atoms.pointer_part(address).terms()
            && let Kind::Value { id, .. } = atoms[base].kind
        {
            return (id, Some(address - &base.into()));
        }
        let target = self.judge.analysis.aliases.target(access);
        (
            if let &[root] = self.judge.analysis.aliases.roots(target.roots) {
                root
            } else {
                target.base
            },
            None,
        )
    }

    fn base(&mut self, base: ValueId) -> Place {
        let pointer =
            match (self.judge.source.variable(base), &self.judge.analysis.function.values[base].op)
            {
                (Some(variable), _) if variable.is_address => {
                    return Place { text: variable.name, ty: variable.ty, is_pointer: false };
                }
                (Some(variable), _) => {
                    Place { text: variable.name, ty: variable.ty, is_pointer: true }
                }
                (None, &Op::Load(access)) if self.nesting < MOST_NESTING => {
                    self.nesting += 1;
                    let place = self.place_of(access);
                    self.nesting -= 1;
                    place
                }
                (None, _) => {
                    Place { text: self.judge.source.label(base), ty: None, is_pointer: true }
                }
            };
        match pointer.ty.map(|ty| self.judge.source.debug_type(ty).layout) {
            Some(Layout::Pointer { to, is_reference }) => {
                Place { ty: to, is_pointer: !is_reference, ..pointer }
            }
            _ => Place { ty: None, is_pointer: true, ..pointer },
        }
    }

    fn place(&mut self, access: AccessId, address: Option<&Linear>) -> Place {
        let function = self.judge.analysis.function;
        let (base, offset) = self.split(access, address);
        let mut place = self.base(base);
        let Some(offset) = offset.filter(|_| function.accesses[access].size != Size::Unknown)
        else {
            place.index("...");
            return place;
        };
        let offset = self.in_variables(&offset, function.blocks[function.block_of(access)].owner);
        let size = self.element_size(access);
        let (name, is_pointer) = (place.text.clone(), place.is_pointer);
        if let Some(place) = self.follow_types(place, offset.clone(), size) {
            return place.into_object();
        }
        let mut place = Place { text: name, ty: None, is_pointer };
        let is_typed =
            self.judge.source.variable(base).is_some_and(|variable| variable.ty.is_some());
        if offset.content() % size != 0 {
            place.index("...");
        } else if offset.constant % size == 0 && !is_typed {
            place.index(&self.expression(&offset.divided(size)));
        } else {
            place.text = format!("((char *){}{})", if is_pointer { "" } else { "&" }, place.text);
            place.index(&self.expression(&offset));
        }
        place
    }

    fn open_end<'m>(&self, members: &'m [Member]) -> Option<&'m Member> {
        members.last().filter(|last| {
            let ty = self.judge.source.debug_type(last.ty);
            ty.bytes == 0 && matches!(ty.layout, Layout::Array { .. })
        })
    }

    /// Goes on into the member that holds an offset. In a union, that is one of the right size.
    fn follow_members(
        &mut self,
        place: &Place,
        offset: &Linear,
        size: i128,
        members: &[Member],
    ) -> Option<Place> {
        let source = self.judge.source;
        let before =
            members.iter().filter(|member| i128::from(member.offset) <= offset.constant.max(0));
        let mut nearest =
            before.max_set_by_key(|member| (member.offset, source.debug_type(member.ty).bytes));
        let is_indivisible = |member: &&Member| {
            matches!(source.debug_type(member.ty).layout, Layout::Scalar | Layout::Pointer { .. })
        };
        // As in "list->items[i-1]", whose constant falls short of the array.
        if let Some(last) = self.open_end(members)
            && !offset.terms().is_empty()
            && nearest.iter().all(is_indivisible)
        {
            nearest = vec![last];
        }
        let found = nearest.into_iter().rev().filter_map(|member| {
            let mut inner = place.clone();
            inner.member(&member.name);
            inner.ty = Some(member.ty);
            self.follow_object(inner, offset.clone() - i128::from(member.offset), size)
        });
        found.min_by_key(|place| {
            place.ty.is_none_or(|ty| i128::from(source.debug_type(ty).bytes) != size)
        })
    }

    /// Walks down a type, spending the offset on subscripts and members, until `size` bytes are left.
    fn follow_types(&mut self, mut place: Place, mut offset: Linear, size: i128) -> Option<Place> {
        let ty = self.judge.source.debug_type(place.ty?);
        // An array of no fixed length at the end takes up the offset itself.
        let is_open =
            matches!(&ty.layout, Layout::Record(members) if self.open_end(members).is_some());
        if place.is_pointer && !is_open {
            // A member may start anywhere in its struct, so only a few elements count as a step back.
            let reach = if matches!(ty.layout, Layout::Record(_)) { 4 * size } else { i128::MAX };
            let index = take_multiples(&mut offset, ty.bytes.into(), reach);
            if !index.is_zero() || (matches!(ty.layout, Layout::Array { .. }) && ty.bytes > 0) {
                place.index(&self.expression(&index));
            }
        }
        self.follow_object(place, offset, size)
    }

    fn follow_object(&mut self, mut place: Place, mut offset: Linear, size: i128) -> Option<Place> {
        let mut ty = self.judge.source.debug_type(place.ty?);
        loop {
            if offset.is_zero()
                && i128::from(ty.bytes) <= size
                && ty.bytes > 0
                && !matches!(&ty.layout, Layout::Record(members) if members.len() == 1)
            {
                return Some(place);
            }
            let inner = match ty.layout {
                Layout::Array { of, lengths } => {
                    let element = i128::from(self.judge.source.debug_type(of).bytes);
                    for dimension in 1..=lengths.len() {
                        let stride =
                            lengths[dimension..].iter().try_fold(element, |stride, &length| {
                                stride.checked_mul(length?.into())
                            });
                        // Rows of variable length are written as one flat subscript.
                        if let Some(stride) = stride {
                            let index = take_multiples(&mut offset, stride, i128::MAX);
                            place.index(&self.expression(&index));
                        }
                    }
                    of
                }
                // Debug information may only declare a library's class.
                Layout::Record(members) if members.is_empty() => {
                    return Some(Place { ty: None, ..place });
                }
                Layout::Record(members) => {
                    return self.follow_members(&place, &offset, size, &members);
                }
                Layout::Scalar | Layout::Pointer { .. } => {
                    return offset.is_zero().then_some(place);
                }
            };
            place.ty = Some(inner);
            ty = self.judge.source.debug_type(inner);
        }
    }
}

/// Moves the multiples of `stride` out of an offset, and returns how many there were. What is
/// left is at least `-reach`.
fn take_multiples(offset: &mut Linear, stride: i128, reach: i128) -> Linear {
    if stride == 0 {
        return Linear::default();
    }
    let rest = offset.beside_multiples(stride);
    // Beside a variable subscript, a constant belongs to the nearest row.
    let bias = if rest.is_zero() { 0 } else { reach.min(stride / 2) };
    let rest = rest + ((offset.constant + bias).rem_euclid(stride) - bias);
    let taken = (&*offset - &rest).divided(stride);
    *offset = rest;
    taken
}
