// A thread runs alone until it waits, so every update is atomic.
#pragma once

#include <type_traits>
#include <utility>

#include "runtime.h"

template <class T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  kernelgate::simulated::depend_on_order();
  return std::exchange(*address, value);
}

template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, *address + value);
}
template <class T>
T atomicSub(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, *address - value);
}
template <class T>
T atomicAnd(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, *address & value);
}
template <class T>
T atomicXor(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, *address ^ value);
}
template <class T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, *address | value);
}
template <class T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, value > *address ? value : *address);
}
template <class T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, value < *address ? value : *address);
}
template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return atomicExch(address, *address == expected ? value : *address);
}

inline unsigned atomicInc(unsigned* address, unsigned most) {
  return atomicExch(address, *address >= most ? 0 : *address + 1);
}

inline unsigned atomicDec(unsigned* address, unsigned most) {
  return atomicExch(address, *address == 0 || *address > most ? most : *address - 1);
}
