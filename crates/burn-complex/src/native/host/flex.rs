use alloc::borrow::Cow;

use burn_backend::tensor::FloatTensor;
use burn_flex::{Flex, FlexTensor};

use super::{HostBackend, HostFloat, HostView};
use crate::backend::InterleavedOps;

impl HostBackend for Flex {
    fn view<F: HostFloat>(tensor: &FlexTensor) -> HostView<'_, F> {
        let layout = tensor.layout();
        match layout.strides().iter().map(|&stride| usize::try_from(stride)).collect() {
            Ok(strides) => HostView {
                data: Cow::Borrowed(&tensor.storage()[layout.start_offset()..]),
                strides,
            },
            Err(_) => HostView::packed(tensor.to_contiguous().storage().to_vec(), layout.shape()),
        }
    }
}

impl InterleavedOps for Flex {
    super::interleaved_ops!();
}
