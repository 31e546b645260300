//! Writes CubeCL's instructions one at a time. `#[cube]` cannot express a kernel whose steps, buffers
//! and vector widths are all data.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::f64::consts::FRAC_1_SQRT_2;

use cubecl::ir::{
    Arithmetic, BinaryOperator, Branch, Builtin, Comparison, ConstantValue, ElemType, If,
    IndexAssignOperator, IndexOperator, Instruction, IntKind, ManagedVariable, Operation, Operator,
    RangeLoop, Scope, Select, StorageType, Synchronization, Type, UIntKind, UnaryOperator,
    Variable, VectorInitOperator,
};

use cubecl::prelude::{CubePrimitive, NativeExpand};

use crate::formula::program::{Binary, Program, Step, Value};
use crate::formula::{self, RealFunction, real_tanh};
use crate::kernel::{scaling, shader};

pub(super) struct Code<'a> {
    pub scope: &'a mut Scope,
    pub float: StorageType,
    pub index: StorageType,
    /// See [`Limits`](crate::plan::limits::Limits).
    pub is_shader: bool,
}

/// Emits a formula of floats into a kernel that is written with `#[cube]`.
pub(in crate::kernel) fn inline(
    scope: &mut Scope,
    inputs: &[Variable],
    is_shader: bool,
    formula: impl for<'t> FnOnce(&[Value<'t>]) -> Vec<Value<'t>>,
) -> Vec<ManagedVariable> {
    let (float, index) = (inputs[0].storage_type(), UIntKind::U32.into());
    let program = Program::of(inputs.len(), float.size() == size_of::<f64>(), formula);
    let (mut code, mut values) = (Code { scope, float, index, is_shader }, Vec::new());
    for &step in &program.steps {
        let arguments: Vec<_> = step.arguments().iter().map(|&node| values[node]).collect();
        values.push(match step {
            Step::Input { float, .. } => inputs[float],
            _ => code.compute(&program.steps, step, &arguments),
        });
    }
    program.outputs[0].floats.iter().map(|&node| ManagedVariable::Plain(values[node])).collect()
}

fn typed<T: CubePrimitive>(variable: Variable) -> NativeExpand<T> {
    ManagedVariable::Plain(variable).into()
}

macro_rules! binary {
    ($($method:ident => $op:ident),*) => {$(
        pub fn $method(&mut self, lhs: Variable, rhs: Variable) -> Variable {
            self.emit(lhs.ty, Arithmetic::$op(BinaryOperator { lhs, rhs }))
        }
    )*};
}

impl Code<'_> {
    fn emit(&mut self, ty: Type, operation: impl Into<Operation>) -> Variable {
        let result = *self.scope.create_local(ty);
        self.scope.register(Instruction::new(operation, result));
        result
    }

    binary!(add => Add, sub => Sub, mul => Mul, div => Div, rem => Modulo, min => Min);

    pub fn size(&self, value: usize) -> Variable {
        Variable::constant(ConstantValue::UInt(value as u64), self.index)
    }

    pub fn number(&self, value: f64) -> Variable {
        Variable::constant(ConstantValue::Float(value), self.float)
    }

    /// `base + count·stride`.
    pub fn advance(&mut self, base: Variable, count: Variable, stride: Variable) -> Variable {
        let distance = self.mul(count, stride);
        self.add(base, distance)
    }

    /// The index of this thread in its cube, and the index of the cube.
    pub fn position(&mut self) -> [Variable; 2] {
        let input = Variable::builtin(Builtin::UnitPos, UIntKind::U32.into());
        let thread = self.emit(self.index.into(), Operator::Cast(UnaryOperator { input }));
        [thread, Variable::builtin(Builtin::CubePos, self.index)]
    }

    pub fn compare(&mut self, how: formula::Comparison, lhs: Variable, rhs: Variable) -> Variable {
        let comparison = match how {
            formula::Comparison::Less => Comparison::Lower,
            formula::Comparison::AtMost => Comparison::LowerEqual,
            formula::Comparison::Equal => Comparison::Equal,
            formula::Comparison::Greater => Comparison::Greater,
        };
        self.emit(Type::scalar(ElemType::Bool), comparison(BinaryOperator { lhs, rhs }))
    }

    pub fn below(&mut self, lhs: Variable, rhs: Variable) -> Variable {
        self.compare(formula::Comparison::Less, lhs, rhs)
    }

    pub fn select(&mut self, cond: Variable, then: Variable, or_else: Variable) -> Variable {
        self.emit(then.ty, Operator::Select(Select { cond, then, or_else }))
    }

    /// An element of an array, or a float of a vector.
    pub fn read(&mut self, list: Variable, index: Variable) -> Variable {
        let ty = if list.is_array() { list.ty } else { list.ty.with_vector_size(1) };
        self.emit(
            ty,
            Operator::Index(IndexOperator { list, index, vector_size: 0, unroll_factor: 1 }),
        )
    }

    /// Writes one element of an array, which is a vector if there are several `floats`.
    pub fn write(&mut self, list: Variable, index: Variable, floats: &[Variable]) {
        let value = match floats {
            [only] => *only,
            _ => {
                let inputs = Vec::from(floats);
                self.emit(list.ty, Operator::InitVector(VectorInitOperator { inputs }))
            }
        };
        let assign = IndexAssignOperator { index, value, vector_size: 0, unroll_factor: 1 };
        self.scope.register(Instruction::new(Operator::IndexAssign(assign), list));
    }

    /// Converts a float to `dtype`.
    pub fn cast(&mut self, input: Variable, dtype: StorageType) -> Variable {
        match input.storage_type() == dtype {
            true => input,
            false => self.emit(dtype.into(), Operator::Cast(UnaryOperator { input })),
        }
    }

    /// A mutable variable, which stays reserved until the returned handle is dropped.
    pub fn mutable(&mut self, first: Variable) -> ManagedVariable {
        let variable = self.scope.create_local_mut(first.ty);
        self.assign(*variable, first);
        variable
    }

    pub fn assign(&mut self, variable: Variable, value: Variable) {
        self.scope.register(Instruction::new(Operation::Copy(value), variable));
    }

    pub fn add_to(&mut self, variable: Variable, term: Variable) {
        let sum = self.add(variable, term);
        self.assign(variable, sum);
    }

    pub fn sync(&mut self) {
        self.scope.register(Synchronization::SyncCube);
    }

    fn block(&mut self, body: impl FnOnce(&mut Code<'_>)) -> Scope {
        let mut scope = self.scope.child();
        body(&mut Code {
            scope: &mut scope,
            float: self.float,
            index: self.index,
            is_shader: self.is_shader,
        });
        scope
    }

    pub fn when(&mut self, cond: Variable, body: impl FnOnce(&mut Code<'_>)) {
        let scope = self.block(body);
        self.scope.register(Branch::If(Box::new(If { cond, scope })));
    }

    pub fn repeat(
        &mut self,
        [start, end, step]: [Variable; 3],
        body: impl FnOnce(&mut Code<'_>, Variable),
    ) {
        let i = *self.scope.create_local_restricted(self.index.into());
        let scope = self.block(|code| body(code, i));
        let range = RangeLoop { i, start, end, step: Some(step), inclusive: false, scope };
        self.scope.register(Branch::RangeLoop(Box::new(range)));
    }

    /// A comparison that is false if either float is NaN, even where the compiler assumes no NaN.
    fn compare_floats(
        &mut self,
        how: formula::Comparison,
        lhs: Variable,
        rhs: Variable,
    ) -> Variable {
        let mut holds = self.compare(how, lhs, rhs);
        for float in [lhs, rhs].into_iter().filter(|float| float.as_const().is_none()) {
            if self.is_shader {
                let input = *shader::is_nan::expand::<f32>(self.scope, typed(float)).expand;
                let rhs = self.emit(holds.ty, Operator::Not(UnaryOperator { input }));
                holds = self.emit(holds.ty, Operator::And(BinaryOperator { lhs: holds, rhs }));
            }
        }
        holds
    }

    fn apply(&mut self, function: RealFunction, input: Variable) -> Variable {
        let native = match function {
            RealFunction::Sin | RealFunction::Cos if self.is_shader => {
                let is_cosine = function == RealFunction::Cos;
                return *shader::sine::expand(self.scope, typed(input), is_cosine).expand;
            }
            RealFunction::Log if self.is_shader => {
                return *shader::logarithm::expand::<f32>(self.scope, typed(input)).expand;
            }
            RealFunction::Exp if self.is_shader => {
                return *shader::exponential::expand(self.scope, typed(input)).expand;
            }
            RealFunction::Tanh if self.is_shader && self.float.size() < 8 => {
                return *inline(self.scope, &[input], true, |x| [real_tanh(x[0])].into())[0];
            }
            RealFunction::PowerOfTwo => {
                let whole = self.emit(
                    Type::scalar(ElemType::Int(IntKind::I32)),
                    Operator::Cast(UnaryOperator { input }),
                );
                return match self.float.size() {
                    8 => *scaling::power_of_two::expand::<f64>(self.scope, typed(whole)).expand,
                    _ => *scaling::power_of_two::expand::<f32>(self.scope, typed(whole)).expand,
                };
            }
            RealFunction::NormalCdf => {
                let input = self.mul(input, self.number(FRAC_1_SQRT_2));
                let erf = self.emit(input.ty, Arithmetic::Erf(UnaryOperator { input }));
                let twice = self.add(erf, self.number(1.0));
                return self.mul(twice, self.number(0.5));
            }
            RealFunction::Abs => Arithmetic::Abs,
            RealFunction::Floor => Arithmetic::Floor,
            RealFunction::Sqrt => Arithmetic::Sqrt,
            RealFunction::Exp => Arithmetic::Exp,
            RealFunction::Log => Arithmetic::Log,
            RealFunction::Log1p => Arithmetic::Log1p,
            RealFunction::Sin => Arithmetic::Sin,
            RealFunction::Cos => Arithmetic::Cos,
            RealFunction::Tanh => Arithmetic::Tanh,
            RealFunction::Atan => Arithmetic::ArcTan,
        };
        self.emit(input.ty, native(UnaryOperator { input }))
    }

    fn binary(&mut self, op: Binary, lhs: Variable, rhs: Variable) -> Variable {
        match op {
            Binary::Add => self.add(lhs, rhs),
            Binary::Sub => self.sub(lhs, rhs),
            Binary::Mul => self.mul(lhs, rhs),
            Binary::Div if self.is_shader && rhs.as_const().is_none() => {
                *shader::quotient::expand(self.scope, typed(lhs), typed(rhs)).expand
            }
            Binary::Div => self.div(lhs, rhs),
        }
    }

    /// Stops a shader's compiler from reassociating `op` with the ops that made its operands: formulas order
    /// terms to cancel exactly, and factors to stay in range. A product may still be fused with a sum.
    fn kept_apart(&mut self, op: Binary, made_by: [Step; 2], both: [Variable; 2]) -> [Variable; 2] {
        let scales = matches!(op, Binary::Mul | Binary::Div)
            && both.iter().all(|value| value.as_const().is_none());
        [0, 1].map(|side| match made_by[side] {
            Step::Binary(inner, _)
                if self.is_shader && (scales || matches!(inner, Binary::Add | Binary::Sub)) =>
            {
                *shader::rounded::expand(self.scope, typed(both[side])).expand
            }
            _ => both[side],
        })
    }

    /// Emits a step that reads no input, given the values of its arguments.
    pub fn compute(&mut self, steps: &[Step], step: Step, arguments: &[Variable]) -> Variable {
        match (step, arguments) {
            (Step::Constant(bits), []) => self.number(f64::from_bits(bits)),
            (Step::Frozen(_), &[value]) => value,
            // Some shader compilers negate as `0 − x`, which loses the sign of zero.
            (Step::Neg(_), &[value]) => self.mul(value, self.number(-1.0)),
            (Step::Apply(function, _), &[input]) => self.apply(function, input),
            (Step::Binary(op, nodes), &[lhs, rhs]) => {
                let [lhs, rhs] = self.kept_apart(op, nodes.map(|node| steps[node]), [lhs, rhs]);
                self.binary(op, lhs, rhs)
            }
            (Step::Compare(how, _), &[lhs, rhs]) => self.compare_floats(how, lhs, rhs),
            (Step::Select(_), &[cond, then, or_else]) => self.select(cond, then, or_else),
            _ => unreachable!("{step:?} is read, not computed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::string::{String, ToString};

    use cubecl::ir::{AddressType, FloatKind};

    use super::*;
    use crate::formula::Arithmetic as _;

    fn instructions(is_shader: bool, formula: fn(Value<'_>) -> Value<'_>) -> String {
        let mut scope = Scope::root(false);
        AddressType::U32.register(&mut scope);
        let input = *scope.create_local(Type::scalar(ElemType::Float(FloatKind::F32)));
        inline(&mut scope, &[input], is_shader, |inputs| [formula(inputs[0])].into());
        scope.to_string()
    }

    #[test]
    fn a_shader_calls_none_of_its_coarse_functions() {
        let calls = |is_shader| {
            let text = instructions(is_shader, |x| x.sin() + x.cos() + x.tanh());
            ["sin(", "cos(", "tanh("].map(|call| text.contains(call))
        };
        assert_eq!([false, true].map(calls), [[true; 3], [false; 3]]);
    }
}
