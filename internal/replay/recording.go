package replay

import "sync"

// blockSize is the most that a transport reads at once.
const blockSize = 32 << 10

type block [blockSize]byte

// Allocating a megabyte would cost a stream more than sending it does. Spare blocks
// are blank, because a Read may look at its buffer, or count bytes that it did not write.
var spareBlocks = sync.Pool{New: func() any { return new(block) }}

// A recording is the bytes of a stream, in blocks that never move. Its zero value is empty.
type recording struct {
	blocks  []*block
	length  int
	private bool // its blocks must serve no other recording
}

// room returns where the next bytes go: at least one, and at most size. Call grow when they are there.
func (r *recording) room(size int) []byte {
	if r.length == len(r.blocks)*blockSize {
		r.blocks = append(r.blocks, spareBlocks.Get().(*block))
	}
	rest := r.blocks[len(r.blocks)-1][r.length%blockSize:]
	size = min(size, len(rest))
	return rest[:size:size]
}

func (r *recording) grow(n int) { r.length += n }

// read copies bytes from offset on, up to the end of their block.
func (r *recording) read(p []byte, offset int) int {
	rest := r.blocks[offset/blockSize][offset%blockSize:]
	return copy(p, rest[:min(len(rest), r.length-offset)])
}

// erase gives the blocks to other recordings, so no room may be in use. The length stays.
func (r *recording) erase() {
	for _, b := range r.blocks {
		if !r.private {
			clear(b[:])
			spareBlocks.Put(b)
		}
	}
	r.blocks = nil
}
