//! Joins rows of vertices into triangles.

use gl::types::{GLsizei, GLsizeiptr, GLuint};

use super::Gl;
use crate::gpu::{Error, Result};

/// The indices of one strip between two rows. Every other strip is the same, further on. It is seen only from the side
/// on which rows run to the right and follow each other downwards.
pub struct VertexGrid {
    pub(super) gl: Gl,
    strip: GLuint,
    size: [usize; 2],
}

impl VertexGrid {
    /// `size` is the vertices in a row, and the rows.
    pub fn new(gl: &Gl, size: [usize; 2]) -> Result<Self> {
        Error::check_limit("a grid", "vertices", size[0].saturating_mul(size[1].max(2)) as u64, i32::MAX as u64)?;
        let indices: Vec<_> = (0..size[0] as u32).flat_map(|column| [column, column + size[0] as u32]).collect();
        gl.bind()?;
        let mut strip = 0;
        // SAFETY: the context is current, one name is asked for, and the driver copies the indices.
        unsafe {
            gl::GenBuffers(1, &mut strip);
            gl::BindBuffer(gl::ARRAY_BUFFER, strip);
            let bytes = size_of_val(indices.as_slice()) as GLsizeiptr;
            gl::BufferData(gl::ARRAY_BUFFER, bytes, indices.as_ptr().cast(), gl::STATIC_DRAW);
        }
        let grid = Self { gl: gl.clone(), strip, size };
        gl.check("making a grid").map(|()| grid)
    }

    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// Each row but the last is also drawn as a line, which reaches tips that are thinner than a pixel.
    ///
    /// # Safety
    ///
    /// Its context must be current, with a vertex array whose attributes have all of the grid's vertices.
    pub(super) unsafe fn draw(&self, is_last_row_first: bool) {
        let ([width, height], none) = (self.size.map(|side| side as GLsizei), std::ptr::null());
        let mut starts: Vec<_> = (0..height - 1).map(|row| row * width).collect();
        if is_last_row_first {
            starts.reverse();
        }
        let (strips, offsets) = (starts.len() as GLsizei, vec![none; starts.len()]);
        let [indices, points] = [2 * width, width].map(|count| vec![count; starts.len()]);
        // SAFETY: each array has an entry for each strip, and a strip reads its own row and the next.
        unsafe {
            gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, self.strip);
            let (mode, kind) = (gl::TRIANGLE_STRIP, gl::UNSIGNED_INT);
            gl::Enable(gl::CULL_FACE);
            gl::MultiDrawElementsBaseVertex(mode, indices.as_ptr(), kind, offsets.as_ptr(), strips, starts.as_ptr());
            gl::Disable(gl::CULL_FACE);
            gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, 0);
            gl::MultiDrawArrays(gl::LINE_STRIP, starts.as_ptr(), points.as_ptr(), strips);
        }
    }
}

impl Drop for VertexGrid {
    fn drop(&mut self) {
        if self.gl.bind().is_ok() {
            // SAFETY: the context is current, and the name is this grid's own.
            unsafe { gl::DeleteBuffers(1, &self.strip) };
        }
    }
}
