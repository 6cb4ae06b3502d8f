#include "reference/rules/matrix.h"

#include <Eigen/Core>

namespace kernelgate::reference {

template <class Number>
Matrix<Number> operator*(const Matrix<Number>& a, const Matrix<Number>& b) {
  Matrix<Number> product(a.rows, b.columns);
  if constexpr (std::is_same_v<Number, Precise>) {
    for (std::int64_t index = 0; index < a.rows * b.columns; ++index) {
      for (std::int64_t inner = 0; inner < a.columns; ++inner) {
        product.elements[index] =
            product.elements[index] + a.elements[index / b.columns * a.columns + inner] *
                                          b.elements[inner * b.columns + index % b.columns];
      }
    }
  } else if constexpr (!std::is_same_v<Number, Extended>) {
    add_product(a, b, product);
  } else {
    using Dense = Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    Eigen::Map<Dense>(product.elements.data(), a.rows, b.columns).noalias() =
        Eigen::Map<const Dense>(a.elements.data(), a.rows, a.columns) *
        Eigen::Map<const Dense>(b.elements.data(), b.rows, b.columns);
  }
  return product;
}

template Matrix<Precise> operator*(const Matrix<Precise>&, const Matrix<Precise>&);
template Matrix<Extended> operator*(const Matrix<Extended>&, const Matrix<Extended>&);
template Matrix<double> operator*(const Matrix<double>&, const Matrix<double>&);
template Matrix<float> operator*(const Matrix<float>&, const Matrix<float>&);

}  // namespace kernelgate::reference
