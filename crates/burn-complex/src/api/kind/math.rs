use burn_backend::Backend;
use burn_backend::tensor::FloatMathOps;

use crate::api::primitives::elementwise;
use crate::formula::{Analytic, Function};
use crate::{Complex, Layout};

macro_rules! analytic_functions {
    ($($method:ident => $function:ident),* $(,)?) => {$(
        fn $method(z: Self::Primitive) -> Self::Primitive {
            elementwise::analytic::<L::Backend>(Analytic::$function, z)
        }
    )*};
}

impl<B: Backend, L: Layout<B>> FloatMathOps<B> for Complex<L> {
    analytic_functions! {
        sqrt => Sqrt, exp => Exp, log => Log, log1p => Log1p,
        sin => Sin, cos => Cos, tan => Tan,
        sinh => Sinh, cosh => Cosh, tanh => Tanh,
        asin => Asin, acos => Acos, atan => Atan,
        asinh => Asinh, acosh => Acosh, atanh => Atanh,
    }

    fn square(z: Self::Primitive) -> Self::Primitive {
        elementwise::binary::<L::Backend>(Function::Mul, z.clone(), z)
    }

    fn atan2(_lhs: Self::Primitive, _rhs: Self::Primitive) -> Self::Primitive {
        panic!("atan2: has no meaning for complex numbers; `angle()` gives the phase")
    }
}
