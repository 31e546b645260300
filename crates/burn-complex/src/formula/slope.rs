//! Derivatives, in PyTorch's convention: a gradient is `∂L/∂re + i·∂L/∂im`.

use super::{Analytic, Arithmetic, Function, Operand, Parts};

/// How a piecewise function responds to a small change `dz` of one argument. It keeps any NaN or
/// infinity, and is not finite at a pole or a branch point.
pub(crate) enum Slope<R> {
    /// `derivative·dz`.
    Complex { derivative: Parts<R> },
    /// `Re(conj(gradient)·dz)`, for a real result.
    Real { gradient: Parts<R> },
    /// `direction·Re(conj(gradient)·dz)`, for a result that can only move along a curve.
    Curve { direction: Parts<R>, gradient: Parts<R> },
}

impl<R: Arithmetic> Slope<R> {
    /// The change of the result.
    pub fn push(self, change: Parts<R>) -> Operand<R> {
        match self {
            Self::Complex { derivative } => Operand::Complex(derivative * change),
            Self::Real { gradient } => Operand::Real(gradient.dot(change)),
            Self::Curve { direction, gradient } => {
                Operand::Complex(direction.scale(gradient.dot(change)))
            }
        }
    }

    /// The gradient of the argument, from that of the result.
    fn pull(self, grad: Operand<R>) -> Parts<R> {
        match self {
            Self::Complex { derivative } => grad.complex().mul_conj(derivative),
            Self::Real { gradient } => gradient.scale(grad.real()),
            Self::Curve { direction, gradient } => gradient.scale(direction.dot(grad.complex())),
        }
    }
}

impl<R: Arithmetic> Parts<R> {
    /// Makes `self` non-finite wherever `z` is, as in PyTorch. Shader compilers would optimise away `+ 0·z`.
    fn spoiled_by(self, z: Self) -> Self {
        let size = z.re.abs().times(0.25) + z.im.abs().times(0.25);
        let is_finite = size.below(size.largest());
        Self::new(self.re + size.fill(&is_finite, 0.0), self.im)
    }
}

impl Analytic {
    fn derivative<R: Arithmetic>(self, z: Parts<R>) -> Parts<R> {
        let over_both = |(a, b): (Parts<R>, Parts<R>)| a.recip() * b.recip();
        let at = z.clone();
        match self {
            Self::Recip => -z.recip().square(),
            Self::Sqrt => z.sqrt().map(|part| part.times(2.0)).recip().spoiled_by(at),
            Self::Exp | Self::Expm1 => z.exp(),
            Self::Log => z.recip(),
            Self::Log1p => z.plus(1.0).recip(),
            Self::Sin => z.cos(),
            Self::Cos => -z.sin(),
            Self::Tan => z.tan().square().plus(1.0),
            Self::Sinh => z.cosh(),
            Self::Cosh => z.sinh(),
            Self::Tanh => (-z.tanh().square()).plus(1.0),
            Self::Asin => over_both(z.circular_roots()).spoiled_by(at),
            Self::Acos => -Self::Asin.derivative(z),
            Self::Acosh => over_both(z.hyperbolic_roots()),
            Self::Atanh => over_both(((-z.clone()).plus(1.0), z.plus(1.0))).spoiled_by(at),
            Self::Asinh => Self::Asin.derivative(z.swapped()).conj(),
            Self::Atan => Self::Atanh.derivative(z.swapped()).conj(),
        }
    }
}

impl Function {
    /// The slope of a piecewise function in argument `index`.
    pub fn slope<R: Arithmetic>(self, index: usize, arguments: &[Operand<R>]) -> Slope<R> {
        let value = || self.value(arguments.iter().cloned()).complex();
        let argument = |index: usize| arguments[index].clone().complex();
        let of_angle = || argument(0).recip_or_zero().swapped();
        let derivative = match (self, index) {
            (Self::Magnitude, _) => return Slope::Real { gradient: argument(0).sign() },
            (Self::Angle, _) => {
                return Slope::Real { gradient: of_angle().spoiled_by(argument(0)) };
            }
            (Self::Sign, _) => {
                return Slope::Curve { direction: value().times_i(), gradient: of_angle() };
            }
            (Self::Div, 0) => argument(1).recip(),
            (Self::Div, _) => {
                let inverse = argument(1).recip();
                -(argument(0) * inverse.clone() * inverse)
            }
            (Self::DivReal, _) => {
                let inverse = arguments[1].clone().real().recip();
                match index {
                    0 => Parts::from_real(inverse),
                    _ => -argument(0).scale(inverse.clone()).scale(inverse),
                }
            }
            (Self::Pow, 0) => {
                let slope = argument(0).pow(argument(1).plus(-1.0)) * argument(1);
                let constant = argument(1).is_zero();
                slope.map(|part| part.fill(&constant, 0.0)).spoiled_by(argument(1))
            }
            (Self::Pow, _) => {
                // As in PyTorch, `0^w` has a finite derivative in `w` only for real `w ≥ 0`.
                let Parts { re, im } = argument(1);
                let is_plain = (re.clone().abs() - re + im.abs()).is_zero();
                let log = argument(0).log().replace(&is_plain, argument(0).log_or_zero());
                argument(0).pow(argument(1)) * log
            }
            (Self::Analytic(function), _) => function.derivative(argument(0)),
            _ => unreachable!("{self:?} is not piecewise"),
        };
        Slope::Complex { derivative }
    }

    /// The gradient of argument `index`, from the result's. A linear function reads no arguments.
    pub fn gradient<R: Arithmetic>(
        self,
        index: usize,
        arguments: &[Operand<R>],
        grad: Operand<R>,
    ) -> Operand<R> {
        use Operand::{Complex, Real};
        let argument = |index: usize| arguments[index].clone();
        match (self, index) {
            (Self::RealPart, _) => Complex(grad.complex()),
            (Self::ImagPart, _) => Complex(grad.complex().swapped()),
            (Self::Join, 0) => Real(grad.real()),
            (Self::Join, _) => Real(grad.complex().im),
            (Self::Conj, _) => Complex(grad.complex().conj()),
            (Self::Add, _) | (Self::Sub, 0) => grad,
            (Self::Neg | Self::Sub, _) => Complex(-grad.complex()),
            (Self::Mul, _) => Complex(grad.complex().mul_conj(argument(1 - index).complex())),
            (Self::MulConj, 0) => Complex(grad.complex() * argument(1).complex()),
            (Self::MulConj, _) => Complex(argument(0).complex().mul_conj(grad.complex())),
            (Self::MulReal, 0) => Complex(grad.complex().scale(argument(1).real())),
            (Self::MulReal, _) => Real(grad.complex().dot(argument(0).complex())),
            (Self::MagnitudeSquared, _) => {
                Complex(argument(0).complex().scale(grad.real().times(2.0)))
            }
            (Self::Polar, _) => {
                let unturned = grad.complex().mul_conj(Parts::unit(argument(1).real()));
                Real(if index == 0 { unturned.re } else { unturned.im * argument(0).real() })
            }
            (Self::DivReal, 1) => Real(self.slope(index, arguments).pull(grad).re),
            _ => Complex(self.slope(index, arguments).pull(grad)),
        }
    }
}
