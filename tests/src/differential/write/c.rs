//! A nest in C.

use super::expressions::{COUNTERS, Speller};
use super::{Source, WrittenStack};
use crate::differential::kernel::{
    Action, Condition, FILLED, Header, Integer, Kernel, Loop, Node, Statement, Surrounding, Test,
};
use crate::differential::stack::Directive;

pub fn type_name(integer: Integer) -> &'static str {
    match integer {
        Integer::Int => "int",
        Integer::Long => "long",
        Integer::Unsigned => "unsigned",
        Integer::Size => "size_t",
    }
}

pub fn nest(source: &mut Source, kernel: &Kernel) {
    Writer { source, speller: Speller { kernel, is_fortran: false }, level: 0 }.node(&kernel.nest);
}

struct Writer<'a> {
    source: &'a mut Source,
    speller: Speller<'a>,
    /// How many loops are open.
    level: usize,
}

impl Writer<'_> {
    fn node(&mut self, node: &Node) {
        match node {
            Node::Loop(a_loop) => self.a_loop(a_loop),
            Node::Block(stack, loops) => {
                self.stack(stack);
                self.source.open("{");
                loops.iter().for_each(|a_loop| self.a_loop(a_loop));
                self.source.close("}");
            }
            Node::Statement(statement) => self.source.line(self.statement(statement)),
        }
    }

    fn stack(&mut self, stack: &[Directive]) {
        let mut directives = Vec::new();
        for directive in stack.iter().rev() {
            self.source.line(format!("#pragma xTool {directive}"));
            directives.push((self.source.lines.len(), directive.clone()));
        }
        if !directives.is_empty() {
            self.source.stacks.push(WrittenStack { seed: self.speller.kernel.seed, directives });
        }
    }

    fn a_loop(&mut self, Loop { stack, guard, header, body }: &Loop) {
        let [declaration, test, step] = self.header(header);
        let has_braces = guard.is_some() || header.is_while;
        if has_braces {
            self.source.open(self.guard(guard) + "{");
        }
        if header.is_while {
            self.source.line(format!("{declaration};"));
            self.stack(stack);
            self.source.open(format!("while ({test}) {{"));
        } else {
            self.stack(stack);
            self.source.open(format!("for ({declaration}; {test}; {step}) {{"));
        }
        self.level += 1;
        body.iter().for_each(|node| self.node(node));
        self.level -= 1;
        if header.is_while && !step.is_empty() {
            self.source.line(step + ";");
        }
        self.source.close("}");
        if header.is_while && self.level == 0 {
            self.source.line(format!("note({});", COUNTERS[0]));
        }
        if has_braces {
            self.source.close("}");
        }
    }

    fn header(&self, header: &Header) -> [String; 3] {
        let counter = COUNTERS[self.level];
        let operator = match (header.test, header.step > 0) {
            (Test::Strict, true) => " <",
            (Test::Strict, false) => " >",
            (Test::Inclusive, true) => " <=",
            (Test::Inclusive, false) => " >=",
            (Test::NotEqual, _) => " !=",
            (Test::PostDecrement, _) => "-- >",
        };
        let step = match header.step {
            _ if header.test == Test::PostDecrement => String::new(),
            1 => format!("{counter}++"),
            -1 => format!("{counter}--"),
            step @ 0.. => format!("{counter} += {step}"),
            step => format!("{counter} -= {}", -step),
        };
        let [mut start, limit] = [&header.start, &header.limit].map(|end| self.speller.affine(end));
        // A bound then depends on a phi in the block whose address is taken.
        let Kernel { surroundings, nest, .. } = self.speller.kernel;
        let may_start_later = header.step == 1 && header.test != Test::NotEqual;
        let is_outermost = self.level == 0 && matches!(nest, Node::Loop(_));
        if is_outermost && may_start_later && surroundings.contains(&Surrounding::Label) {
            start += " + rounds";
        }
        let declaration = format!("{} {counter} = {start}", type_name(header.counter_type));
        [declaration, format!("{counter}{operator} {limit}"), step]
    }

    fn statement(&self, statement: &Statement) -> String {
        let action = match &statement.action {
            Action::Continue => "continue".into(),
            Action::Break => "break".into(),
            Action::Assign(target, update, value) => {
                self.speller.assignment(target, *update, value)
            }
            Action::Fill(first) => {
                let (first, element) = (self.speller.place(first), self.speller.kernel.element);
                let byte = COUNTERS[self.level - 1];
                // Few bits, so that the bytes make no NaN.
                format!(
                    "__builtin_memset(&{first}, 60 + {byte} % 4, {FILLED} * sizeof({element:?}))"
                )
            }
        };
        format!("{}{action};", self.guard(&statement.guard))
    }

    fn guard(&self, guard: &Option<Condition>) -> String {
        guard.as_ref().map_or(String::new(), |own| format!("if ({}) ", self.speller.condition(own)))
    }
}
