//! Writes CubeCL's instructions one at a time. `#[cube]` cannot express a kernel whose steps, buffers
//! and vector widths are all data.

use alloc::boxed::Box;
use alloc::vec::Vec;

use cubecl::ir::{
    Arithmetic, BinaryOperator, Branch, Builtin, Comparison, ConstantValue, ElemType, If,
    IndexAssignOperator, IndexOperator, Instruction, ManagedVariable, Operation, Operator,
    RangeLoop, Scope, Select, StorageType, Synchronization, Type, UIntKind, UnaryOperator,
    Variable, VectorInitOperator,
};

use crate::formula::program::{Binary, Step};
use crate::formula::{self, RealFunction};

pub(super) struct Code<'a> {
    pub scope: &'a mut Scope,
    pub float: StorageType,
    pub index: StorageType,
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

    /// The positions of this unit in its cube, and of its cube.
    pub fn position(&mut self) -> [Variable; 2] {
        let input = Variable::builtin(Builtin::UnitPos, UIntKind::U32.into());
        let unit = self.emit(self.index.into(), Operator::Cast(UnaryOperator { input }));
        [unit, Variable::builtin(Builtin::CubePos, self.index)]
    }

    pub fn compare(&mut self, how: formula::Comparison, lhs: Variable, rhs: Variable) -> Variable {
        let comparison = match how {
            formula::Comparison::Less => Comparison::Lower,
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

    /// A variable that lives as long as the result does.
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
        body(&mut Code { scope: &mut scope, float: self.float, index: self.index });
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

    /// A step that only computes, from the values of its arguments.
    pub fn compute(&mut self, step: Step, arguments: &[Variable]) -> Variable {
        match (step, arguments) {
            (Step::Constant(bits), []) => self.number(f64::from_bits(bits)),
            (Step::Frozen(_), &[value]) => value,
            // Some shader compilers negate as `0 − x`, which loses the sign of zero.
            (Step::Neg(_), &[value]) => self.mul(value, self.number(-1.0)),
            (Step::Apply(function, _), &[input]) => {
                let function = match function {
                    RealFunction::Abs => Arithmetic::Abs,
                    RealFunction::Sqrt => Arithmetic::Sqrt,
                    RealFunction::Exp => Arithmetic::Exp,
                    RealFunction::Log => Arithmetic::Log,
                    RealFunction::Log1p => Arithmetic::Log1p,
                    RealFunction::Sin => Arithmetic::Sin,
                    RealFunction::Cos => Arithmetic::Cos,
                    RealFunction::Tanh => Arithmetic::Tanh,
                    RealFunction::Atan => Arithmetic::ArcTan,
                    RealFunction::Erf => Arithmetic::Erf,
                };
                self.emit(input.ty, function(UnaryOperator { input }))
            }
            (Step::Binary(op, _), &[lhs, rhs]) => match op {
                Binary::Add => self.add(lhs, rhs),
                Binary::Sub => self.sub(lhs, rhs),
                Binary::Mul => self.mul(lhs, rhs),
                Binary::Div => self.div(lhs, rhs),
            },
            (Step::Compare(how, _), &[lhs, rhs]) => self.compare(how, lhs, rhs),
            (Step::Select(_), &[cond, then, or_else]) => self.select(cond, then, or_else),
            _ => unreachable!("{step:?} is read, not computed"),
        }
    }
}
