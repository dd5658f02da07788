package shard

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"
	"unsafe"
)

// Key stands for everything that a result depends on.
type Key [16]byte

// KeyOf hashes values as Go would spell them, with every field. They must hold no pointers,
// whose addresses would differ in the next run.
func KeyOf(values ...any) (key Key) {
	hash := sha256.New()
	for _, value := range values {
		if numbers, ok := value.([]uint64); ok { // These run to millions.
			value = sha256.Sum256(Bytes(numbers))
		}
		fmt.Fprintf(hash, "%#v\n", value)
	}
	copy(key[:], hash.Sum(nil))
	return key
}

// Unique returns a key that no other run has.
func Unique() Key { return KeyOf(rand.Text()) }

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// ID shortens a key to identify one item of a stage.
func (k Key) ID() uint64 { return binary.LittleEndian.Uint64(k[:]) }

// Bytes views numbers as the bytes that a work file holds.
func Bytes[T int16 | uint64 | float32 | float64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// build identifies the running program, so that no other version of the code reads its results.
// One that cannot read itself can resume nothing.
var build = sync.OnceValue(func() Key {
	path, _ := os.Executable()
	program, err := os.Open(path)
	if err != nil {
		return Unique()
	}
	defer program.Close()
	first, second := crc32.NewIEEE(), crc32.New(castagnoli) // Together they are quicker than any one hash of 64 bits.
	size, err := io.Copy(io.MultiWriter(first, second), program)
	if err != nil {
		return Unique()
	}
	return KeyOf(size, first.Sum32(), second.Sum32())
})
