//! All of a kernel but its nest: its style, types, arrays, caller and surroundings.

use fastrand::Rng;

use super::{Audience, pick};
use crate::differential::kernel::{
    ARRAYS, DEEPEST, Element, Integer, Kernel, Node, Parameter, Passing, Retyping, Storage, Style,
    Surrounding,
};

pub fn style(rng: &mut Rng, audience: Audience) -> Style {
    use Style::*;
    match (audience, rng.u8(..20)) {
        (Audience::LoopPasses | Audience::Fusion, 0..17) => Regular,
        (Audience::Blocks, 0..10) | (Audience::Planner, 0..3) | (Audience::Fortran, 0..2) => {
            Textbook
        }
        (Audience::Blocks, 10..16) => Algebra,
        (Audience::Pragmas, 0..4) | (Audience::Planner, 3..10) | (Audience::Fortran, 2..16) => {
            Algebra
        }
        (Audience::Pragmas | Audience::Planner, 10 | 11) => Ring,
        (Audience::Pragmas | Audience::Planner, 12 | 13) => Retyped,
        (Audience::Pragmas, 14 | 15) | (Audience::Planner, 14) => Interleaved,
        _ => Mixed,
    }
}

/// Its arrays, stacks and nest are yet to be filled in.
pub fn kernel(rng: &mut Rng, seed: u64, style: Style, audience: Audience) -> Kernel {
    let is_fortran = audience == Audience::Fortran;
    let size_type = {
        use Integer::*;
        pick(rng, if is_fortran { &[Int, Long] } else { &[Int, Int, Int, Long, Unsigned, Size] })
    };
    let (element, retyping) = elements(rng, style, audience);
    let modulus = pick(rng, if style == Style::Interleaved { &[2, 2, 4] } else { &[2, 4, 4, 8] });
    let passing = match rng.u8(..8) {
        _ if is_fortran => Passing::Arguments,
        0 => Passing::Struct,
        // The fusion is run on its own, with no inlining.
        _ if audience == Audience::Fusion => Passing::Arguments,
        1 | 2 => Passing::Inlined(constants(rng, modulus)),
        3..6 if style == Style::Ring => Passing::Inlined(constants(rng, modulus)),
        _ => Passing::Arguments,
    };
    let surroundings = if is_fortran { Vec::new() } else { surroundings(rng, style, &passing) };
    // With no check, no original is left to stand between the new loops and their surroundings.
    let has_fixed_sizes =
        style == Style::Algebra && rng.u8(..if surroundings.is_empty() { 12 } else { 2 }) == 0;
    let is_restrict = match style {
        _ if has_fixed_sizes => true,
        Style::Retyped => false,
        Style::Regular | Style::Ring | Style::Interleaved => rng.u8(..4) != 0,
        Style::Mixed | Style::Algebra | Style::Textbook => is_fortran || rng.u8(..5) == 0,
    };
    Kernel {
        depth: depth(rng, style, audience),
        has_own_strides: style != Style::Retyped && rng.bool(),
        takes_negative_sizes: size_type.is_signed() && !is_fortran,
        arrays: [Storage::Vector; ARRAYS],
        nest: Node::Block(Vec::new(), Vec::new()),
        stacks: 0,
        is_affine: true,
        seed,
        style,
        element,
        size_type,
        passing,
        is_restrict,
        has_fixed_sizes,
        surroundings,
        retyping,
        modulus,
    }
}

fn depth(rng: &mut Rng, style: Style, audience: Audience) -> usize {
    match (audience, style, rng.u8(..50)) {
        (_, Style::Textbook, _) | (Audience::Blocks, Style::Algebra, 0..15) => 3,
        (Audience::Fusion, ..) => rng.usize(1..=2),
        (Audience::Pragmas, Style::Interleaved, 0..40) => 1,
        (_, Style::Interleaved | Style::Ring, _) | (_, Style::Retyped, 0..45) => 2,
        (Audience::Pragmas, Style::Mixed, 0..12) => 1,
        (Audience::Planner | Audience::Fortran, _, 0..3) => 1,
        (_, _, 0..41) => 2,
        (_, Style::Mixed, 49) => DEEPEST,
        _ => 3,
    }
}

fn elements(rng: &mut Rng, style: Style, audience: Audience) -> (Element, Option<Retyping>) {
    use Element::*;
    let choices: &[_] = match style {
        _ if audience == Audience::Fortran => &[Double, Double, Float],
        Style::Retyped => {
            // No conversion among these is undefined.
            let pairs = [(Double, Float), (Wide, Unsigned), (Wide, Double), (Unsigned, Float)];
            let (read, stored) = pick(rng, &pairs);
            return (read, Some(Retyping { stored, is_one_pointer: rng.bool() }));
        }
        // Plain clang gets some of these wrong, and only on integers can -O0 show that.
        Style::Ring => &[Unsigned, Unsigned, Wide, Byte],
        Style::Regular => &[Unsigned, Unsigned, Unsigned, Wide, Float],
        Style::Algebra => &[Unsigned, Double, Double, Double, Float, Float],
        Style::Textbook => &[Unsigned, Byte, Wide, Double, Double, Double, Float, Float, Float],
        Style::Mixed | Style::Interleaved => {
            &[Unsigned, Unsigned, Byte, Wide, Double, Double, Float]
        }
    };
    (pick(rng, choices), None)
}

fn constants(rng: &mut Rng, modulus: i64) -> Vec<(Parameter, i64)> {
    let mut constants = vec![(Parameter::Modulus, modulus), (Parameter::Weight, rng.i64(1..10))];
    if rng.u8(..3) == 0 {
        constants.push((Parameter::Lane, rng.i64(0..=1)));
    }
    for size in 0..3 {
        if rng.u8(..4) == 0 {
            constants.push((Parameter::Size(size), pick(rng, &[3, 8, 17, 20, 33, 70])));
        }
    }
    constants
}

fn surroundings(rng: &mut Rng, style: Style, passing: &Passing) -> Vec<Surrounding> {
    use Surrounding::*;
    if rng.u8(..4) != 0 {
        return Vec::new();
    }
    let is_inlined = matches!(passing, Passing::Inlined(_));
    let mut is_wanted = |surrounding| match surrounding {
        // These keep a function from being inlined, or show whether it was.
        Alloca | ReturnAddress | Label if is_inlined => false,
        // A second run would read what the first has retyped.
        Label => style != Style::Retyped && rng.u8(..4) == 0,
        Branch => rng.u8(..3) != 0,
        CallBefore | CallAfter | ReturnAddress => rng.u8(..3) == 0,
        Alloca => rng.bool(),
    };
    let all = [Branch, Alloca, ReturnAddress, CallBefore, CallAfter, Label];
    all.into_iter().filter(|&surrounding| is_wanted(surrounding)).collect()
}

/// `column_sizes` are those that each array's last subscript mostly runs to.
pub fn arrays(
    rng: &mut Rng,
    kernel: &Kernel,
    audience: Audience,
    column_sizes: [Parameter; ARRAYS],
) -> [Storage; ARRAYS] {
    use Storage::*;
    let (is_fortran, style) = (audience == Audience::Fortran, kernel.style);
    let by_parameter = if kernel.passing == Passing::Arguments { VariableLength } else { Strided };
    let packed = Packed(column_sizes[0]);
    let usual = match style {
        _ if kernel.has_fixed_sizes => Pitched(80),
        _ if is_fortran => pick(rng, &[VariableLength, VariableLength, Strided, packed]),
        Style::Regular => pick(rng, &[Global, Global, Pitched(80)]),
        Style::Retyped => pick(rng, &[Strided, packed]),
        _ => pick(rng, &[Global, Strided, Strided, packed, packed, by_parameter, Accessor]),
    };
    std::array::from_fn(|array| match (style, array, rng.u8(..10)) {
        (Style::Interleaved, ..) if kernel.depth == 1 => Vector,
        (Style::Retyped, 0 | 1, _) => usual,
        (Style::Ring, 1, 0..7) => Pitched(kernel.modulus),
        (Style::Ring, 1, 7) | (Style::Algebra, 1 | 2, 2..5) => Vector,
        (.., 0) if !is_fortran => Global,
        (Style::Mixed | Style::Algebra | Style::Regular, _, 1) => Vector,
        (.., 2..8) if kernel.depth == 1 => Vector,
        _ if usual == packed && style == Style::Interleaved => Strided,
        _ if usual == packed => Packed(column_sizes[array]),
        _ => usual,
    })
}
