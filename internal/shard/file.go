package shard

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// A work file is records, an index of entries, their count, and a checksum of the index and the file's name.
// It is a draft until it is whole.
const (
	wholeSuffix = ".shard"
	draftSuffix = ".draft"
	trailerSize = 8
	chunkSize   = 1 << 20
)

// ErrCannotSave is mostly a full disk.
var ErrCannotSave = errors.New("cannot save a work file")

var (
	errDamaged = errors.New("it is damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Kind says how far a record can be trusted.
type Kind uint32

const (
	// Lasting is a result that any later run may use.
	Lasting Kind = iota
	// Fleeting is a result whose input has no stamp, so that only this run may use it.
	Fleeting
	// Failure is the message of an item that failed. The next run tries it again.
	Failure
)

type entry struct {
	ID             uint64
	Offset, Length int64
	Checksum       uint32
	Kind           Kind
}

// draft is a work file that is being written. Many goroutines may add to it.
type draft struct {
	file *os.File
	path string // once it is whole

	mutex   sync.Mutex
	size    int64
	entries []entry
}

func newDraft(path string) (*draft, error) {
	file, err := os.OpenFile(path+"."+rand.Text()+draftSuffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return &draft{file: file, path: path}, cannotWrite(err)
}

func (d *draft) add(id uint64, kind Kind, data []byte) error {
	e := entry{ID: id, Length: int64(len(data)), Checksum: crc32.Checksum(data, castagnoli), Kind: kind}
	d.mutex.Lock()
	e.Offset, d.size = d.size, d.size+e.Length
	d.mutex.Unlock()
	if _, err := d.file.WriteAt(data, e.Offset); err != nil {
		return cannotWrite(err)
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.entries = append(d.entries, e)
	return nil
}

func (d *draft) writeIndex() error {
	slices.SortFunc(d.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Length, b.Length)) })
	last := d.entries[len(d.entries)-1]
	index, _ := binary.Append(nil, binary.LittleEndian, d.entries) // An entry has a fixed size.
	index = binary.LittleEndian.AppendUint32(index, uint32(len(d.entries)))
	index = binary.LittleEndian.AppendUint32(index, indexChecksum(d.path, index))
	if err := d.file.Truncate(last.Offset + last.Length); err != nil {
		return err
	}
	_, err := d.file.WriteAt(index, last.Offset+last.Length)
	return err
}

func indexChecksum(path string, index []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(filepath.Base(path)), castagnoli), castagnoli, index)
}

// seal makes the draft whole. On a full disk, its last records give their room to the index of the others.
func (d *draft) seal() (err error) {
	for drop := 1; len(d.entries) > 0; drop *= 2 {
		indexErr := d.writeIndex()
		if indexErr == nil {
			return cmp.Or(cannotWrite(err), d.publish())
		}
		err, d.entries = indexErr, d.entries[:max(0, len(d.entries)-drop)]
	}
	d.abandon()
	return cannotWrite(err)
}

func (d *draft) publish() error {
	defer d.abandon()
	if _, err := os.Stat(d.path); err == nil { // The sync keeps a power cut from losing both the old state and the new.
		if err := d.file.Sync(); err != nil {
			return cannotWrite(err)
		}
	}
	if err := d.file.Close(); err != nil {
		return cannotWrite(err)
	}
	return cannotWrite(os.Rename(d.file.Name(), d.path))
}

func (d *draft) abandon() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}

func cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok { // The file's own name says nothing.
		err = fmt.Errorf("%s: %w", filepath.Dir(failed.Path), failed.Err)
	}
	return fmt.Errorf("%w: %w; free some space, or choose another folder with --work", ErrCannotSave, err)
}

// writeFile writes numbered records, all or none.
func writeFile(path string, records ...[]byte) error {
	d, err := newDraft(path)
	if err != nil {
		return err
	}
	defer d.abandon()
	for i, record := range records {
		if err := d.add(uint64(i), Lasting, record); err != nil {
			return err
		}
	}
	if err := d.writeIndex(); err != nil {
		return cannotWrite(err)
	}
	return d.publish()
}

// file is a whole work file, open for reading.
type file struct {
	*os.File
	entries []entry // in the file's order
}

// openFile checks the index, but not yet the records.
func openFile(path string) (*file, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &file{File: opened}
	if err := f.readIndex(); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func (f *file) readIndex() error {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	var trailer [trailerSize]byte
	if size < trailerSize {
		return errDamaged
	}
	if _, err := f.ReadAt(trailer[:], size-trailerSize); err != nil {
		return err
	}
	const mostEntries = 1 << 24 // far more than a minute makes; a damaged count must not exhaust the memory
	count := int64(binary.LittleEndian.Uint32(trailer[:]))
	length := count*int64(binary.Size(entry{})) + trailerSize
	if count > mostEntries || length > size {
		return errDamaged
	}
	index := make([]byte, length-4)
	if _, err := f.ReadAt(index, size-length); err != nil {
		return err
	}
	if indexChecksum(f.Name(), index) != binary.LittleEndian.Uint32(trailer[4:]) {
		return errDamaged
	}
	f.entries = make([]entry, count)
	_, err = binary.Decode(index, binary.LittleEndian, f.entries)
	return err
}

// stream passes a record to use, a buffer at a time, and then checks it.
func (f *file) stream(e entry, buffer []byte, use func(offset int, chunk []byte)) error {
	var checksum uint32
	for offset := 0; offset < int(e.Length); offset += len(buffer) {
		chunk := buffer[:min(len(buffer), int(e.Length)-offset)]
		if _, err := f.ReadAt(chunk, e.Offset+int64(offset)); errors.Is(err, io.EOF) {
			return errDamaged
		} else if err != nil {
			return err
		}
		checksum = crc32.Update(checksum, castagnoli, chunk)
		use(offset, chunk)
	}
	if checksum != e.Checksum {
		return errDamaged
	}
	return nil
}

// read fills dst, which has the record's length, and checks it.
func (f *file) read(dst []byte, e entry) error { return f.stream(e, dst, func(int, []byte) {}) }

func (f *file) verify(stopped func() error) error {
	buffer := make([]byte, chunkSize)
	for _, e := range f.entries {
		if err := cmp.Or(stopped(), f.stream(e, buffer, func(int, []byte) {})); err != nil {
			return err
		}
	}
	return nil
}
