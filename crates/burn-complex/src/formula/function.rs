//! The element-wise functions, and their values.

use super::{Arithmetic, Parts};

/// An argument or a result of a [`Function`].
#[derive(Clone, Copy)]
pub(crate) enum Operand<R> {
    Real(R),
    Complex(Parts<R>),
}

impl<R> Operand<R> {
    pub fn map<T>(self, mut f: impl FnMut(R) -> T) -> Operand<T> {
        match self {
            Self::Real(x) => Operand::Real(f(x)),
            Self::Complex(z) => Operand::Complex(z.map(f)),
        }
    }

    /// The real part.
    pub fn real(self) -> R {
        match self {
            Self::Real(x) | Self::Complex(Parts { re: x, .. }) => x,
        }
    }
}

impl<R: Arithmetic> Operand<R> {
    pub fn complex(self) -> Parts<R> {
        match self {
            Self::Real(x) => Parts::from_real(x),
            Self::Complex(z) => z,
        }
    }
}

/// A function of one complex argument that has a complex derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Analytic {
    Recip,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tan,
    Sinh,
    Cosh,
    Tanh,
    Asin,
    Acos,
    Atan,
    Asinh,
    Acosh,
    Atanh,
}

impl Analytic {
    fn value<R: Arithmetic>(self, z: Parts<R>) -> Parts<R> {
        match self {
            Self::Recip => z.recip(),
            Self::Sqrt => z.sqrt(),
            Self::Exp => z.exp(),
            Self::Expm1 => z.expm1(),
            Self::Log => z.log(),
            Self::Log1p => z.log1p(),
            Self::Sin => z.sin(),
            Self::Cos => z.cos(),
            Self::Tan => z.tan(),
            Self::Sinh => z.sinh(),
            Self::Cosh => z.cosh(),
            Self::Tanh => z.tanh(),
            Self::Asin => z.asin(),
            Self::Acos => z.acos(),
            Self::Atan => z.atan(),
            Self::Asinh => z.asinh(),
            Self::Acosh => z.acosh(),
            Self::Atanh => z.atanh(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    RealPart,
    ImagPart,
    /// Two reals as one complex number.
    Join,
    Conj,
    Neg,
    Add,
    Sub,
    Mul,
    /// A complex number times the conjugate of another.
    MulConj,
    /// A complex number times a real one.
    MulReal,
    MagnitudeSquared,
    /// From a magnitude and an angle.
    Polar,
    Magnitude,
    Angle,
    Sign,
    Div,
    /// A complex number over a real one.
    DivReal,
    Pow,
    Analytic(Analytic),
}

impl Function {
    /// What users call it, for messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Join => "from_parts",
            Self::Polar => "from_polar",
            Self::Add => "add",
            Self::Sub => "sub",
            Self::Mul | Self::MulConj => "mul",
            Self::MulReal => "mul_real",
            Self::Div => "div",
            Self::DivReal => "div_real",
            Self::Pow => "powc",
            _ => "element-wise op",
        }
    }

    /// Whether each argument is real.
    pub fn takes_reals(self) -> &'static [bool] {
        use Function::*;
        match self {
            Join | Polar => &[true, true],
            MulReal | DivReal => &[false, true],
            Add | Sub | Mul | MulConj | Div | Pow => &[false, false],
            _ => &[false],
        }
    }

    pub fn result_is_real(self) -> bool {
        use Function::*;
        matches!(self, RealPart | ImagPart | MagnitudeSquared | Magnitude | Angle)
    }

    /// Whether the gradient is independent of the arguments.
    pub fn is_linear(self) -> bool {
        use Function::*;
        matches!(self, RealPart | ImagPart | Join | Conj | Neg | Add | Sub)
    }

    /// Whether the formula selects between cases or rescales. Differentiating it step by step would be wrong
    /// where the cases meet, so it has an explicit `slope` instead.
    pub fn is_piecewise(self) -> bool {
        use Function::*;
        matches!(self, Magnitude | Angle | Sign | Div | DivReal | Pow | Analytic(_))
    }

    /// Whether the formula is short enough to run as a chain of float ops with little host overhead.
    pub fn is_short(self) -> bool {
        use Function::*;
        matches!(
            self,
            Mul | MulConj
                | MulReal
                | DivReal
                | MagnitudeSquared
                | Polar
                | Analytic(self::Analytic::Exp)
        )
    }

    pub fn value<R: Arithmetic>(
        self,
        arguments: impl IntoIterator<Item = Operand<R>>,
    ) -> Operand<R> {
        use Operand::{Complex, Real};
        let mut arguments = arguments.into_iter();
        let mut next = || arguments.next().expect("one operand for each argument");
        match self {
            Self::RealPart => Real(next().real()),
            Self::ImagPart => Real(next().complex().im),
            Self::Join => Complex(Parts::new(next().real(), next().real())),
            Self::Conj => Complex(next().complex().conj()),
            Self::Neg => Complex(-next().complex()),
            Self::Add => Complex(next().complex() + next().complex()),
            Self::Sub => Complex(next().complex() - next().complex()),
            Self::Mul => Complex(next().complex() * next().complex()),
            Self::MulConj => Complex(next().complex().mul_conj(next().complex())),
            Self::MulReal => Complex(next().complex().scale(next().real())),
            Self::MagnitudeSquared => {
                let Parts { re, im } = next().complex();
                Real(re.square() + im.square())
            }
            Self::Polar => {
                let magnitude = next().real();
                Complex(Parts::unit(next().real()).scale(magnitude))
            }
            Self::Magnitude => Real(next().complex().magnitude()),
            Self::Angle => Real(next().complex().angle()),
            Self::Sign => Complex(next().complex().sign()),
            Self::Div => Complex(next().complex().divide(next().complex())),
            Self::DivReal => {
                let (z, divisor) = (next().complex(), next().real());
                Complex(z.map(|part| part / divisor.clone()))
            }
            Self::Pow => Complex(next().complex().pow(next().complex())),
            Self::Analytic(function) => Complex(function.value(next().complex())),
        }
    }
}
