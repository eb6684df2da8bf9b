//! Fourier-Motzkin elimination. A constraint is an expression that is at least zero.

use super::{Formula, Linear, Var};

/// Adds a constraint in lowest terms, unless a plainly stronger one is there.
pub fn add(constraints: &mut Vec<Linear>, constraint: Linear) {
    let constraint = match Formula::non_negative(constraint) {
        Formula::NonNegative(reduced) => reduced,
        Formula::Constant(true) => return,
        _ => Linear::from(-1),
    };
    match constraints.iter_mut().find(|known| known.terms() == constraint.terms()) {
        Some(known) => known.constant = known.constant.min(constraint.constant),
        None => constraints.push(constraint),
    }
}

/// What the constraints say without a variable. It is exact over the integers if the flag is set,
/// and otherwise may allow more.
pub fn eliminate(constraints: &[Linear], var: Var) -> Option<(Vec<Linear>, bool)> {
    let (mut rest, mut is_exact) = (Vec::new(), true);
    for lower in constraints {
        let rise = lower.factor(var);
        if rise == 0 {
            add(&mut rest, lower.clone());
        }
        for upper in constraints.iter().filter(|upper| rise > 0 && upper.factor(var) < 0) {
            let fall = -upper.factor(var);
            is_exact &= rise == 1 || fall == 1;
            add(&mut rest, &lower.scaled(fall)? + &upper.scaled(rise)?);
        }
    }
    Some((rest, is_exact))
}

pub fn substituted(expression: &Linear, var: Var, value: &Linear) -> Option<Linear> {
    let mut result = expression.only(|other, _| other != var) + expression.constant;
    result.add_scaled(value, expression.factor(var))?;
    Some(result)
}
